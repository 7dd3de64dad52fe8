"""Search through a game's stages, and leave their states and one movie."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from retro_dqn.config.seeds import fresh_seed
from retro_dqn.emulation.movie_files import save_movie
from retro_dqn.envs.movie_player import MoviePlayer
from retro_dqn.errors import FileError
from retro_dqn.experiments.inputs import FRAMES_PER_SAMPLE
from retro_dqn.experiments.numbers import Place
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.integration.movie import MOST_FRAMES, Marks, read_movie, require_movie_name
from retro_dqn.integration.stages import MOST_STAGES, StageFiles, StageRecord
from retro_dqn.integration.state import State, read_state
from retro_dqn.playback.movies import show_movie
from retro_dqn.playback.show import Outputs
from retro_dqn.setup.games.player_view import NO_AGENT
from retro_dqn.setup.request import Request
from retro_dqn.setup.resolve import resolve
from retro_dqn.stages import routes
from retro_dqn.stages.continuous import ContinuousPlay
from retro_dqn.stages.survey import survey
from retro_dqn.stages.walk import Walk
from retro_dqn.system import locations
from retro_dqn.system.atomic import require_writable
from retro_dqn.system.signals import StopRequest
from retro_dqn.tools.game_files import GameFiles
from retro_dqn.tools.new.rom_games import with_a_start
from retro_dqn.tools.solving import seconds_to_search
from retro_dqn.tools.stages.rules import write_rules
from retro_dqn.tools.stages.saving import Saver, record_movie

log = logging.getLogger("retro_dqn")

_SAVE_SECONDS = 30
_SHARE_FOR_MORE_ROUTES = 0.1  # of the limit
_LAST_FRAMES = 60  # of a movie, so that the last stage's start is seen


class PassedStage(NamedTuple):
    state: str
    length: int  # in steps
    frames_searched: int


@dataclass(frozen=True)
class StagesResult:
    """`farthest` is the state at which the search stands, unless it passed all that it was to."""

    game: str
    folder: Path
    seed: int
    stages: list[PassedStage]
    frames_searched: int
    seconds: float
    movie: Path
    picture: Path
    farthest: Path | None
    signal: int | None

    def as_json(self) -> dict[str, Any]:
        values = {k: str(v) if isinstance(v, Path) else v for k, v in vars(self).items()}
        return values | {"stages": [stage._asdict() for stage in self.stages]}


@dataclass
class _Budget:
    """Of seconds and of frames, whichever runs out first."""

    seconds: float
    frames: float
    began: float = field(default_factory=time.monotonic)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.began

    def share_spent(self, walk: Walk) -> float:
        return max(self.elapsed / self.seconds, walk.frames / self.frames)


def _first_state(game_files: GameFiles, files: StageFiles, record: StageRecord | None) -> State:
    if not record:
        first, *others = game_files.states()
        if others:
            log.info("Searching from %s alone. --state chooses another.", first.path.name)
        return first
    first = read_state(files.state(0))
    is_another = game_files.request.states and game_files.states()[0].data != first.data
    if is_another or record.rom_sha1 != game_files.rom.sha1:
        raise FileError(
            files.path,
            "holds a search from another ROM or state. To go on with it, drop --rom and --state. "
            "To begin anew, move it away.",
        )
    return first


def _life_of(game_files: GameFiles) -> Place | None:
    game = game_files.integration() if game_files.folder.has_data() else None
    if not (game and game.settings.life):
        return None
    return Place.of(dict(game.variables[game.settings.life]))


def _search(
    walk: Walk, saver: Saver, count: int, budget: _Budget, is_stopped: Callable[[], bool]
) -> None:
    save_at = budget.elapsed + _SAVE_SECONDS

    def keep_going(share: float) -> bool:
        nonlocal save_at
        if budget.elapsed >= save_at:
            saver.save()
            save_at = budget.elapsed + _SAVE_SECONDS
        return not is_stopped() and budget.share_spent(walk) < share

    def wanted() -> range:
        return range(min(count, len(walk.stages) - 1))

    def pass_stages(share: float) -> None:
        while len(wanted()) < count and walk.pass_a_stage(partial(keep_going, share)):
            saver.save()
            stage = walk.stages[-2]
            about = len(wanted()), f"{stage.steps:,}", f"{stage.frames:,}"
            log.info("Stage %d is passed in %s steps, after %s frames of search.", *about)

    pass_stages(1 - _SHARE_FOR_MORE_ROUTES)
    limit = min(budget.share_spent(walk) + _SHARE_FOR_MORE_ROUTES, 1)
    while walk.add_a_route(wanted(), partial(keep_going, limit)):
        saver.save()
    pass_stages(1)


def _write_movie(game_files: GameFiles, walk: Walk, count: int, out: Path | None) -> Path:
    """Through the stages that were asked for, or as far as the search came."""
    passed = min(count, len(walk.stages) - 1)
    route = walk.route_to(passed) + b"".join(walk.stages[-1].tries[: int(passed < count)])
    inputs = walk.inputs(route, idle_frames=_LAST_FRAMES)[:MOST_FRAMES]
    starts = [routes.length(walk.route_to(number)) for number in range(passed + 1)]
    rom, marks = game_files.rom, Marks(stages=starts)
    recorded = record_movie(rom, game_files.name, walk.stages[0].snapshot, inputs, marks)
    return save_movie(recorded, rom, game_files.folder, out or locations.RUNS, is_folder=not out)


def solve_stages(
    request: Request,
    count: int | None,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int | None = None,
    out: Path | None = None,
    video: Path | None = None,
    recordings: Sequence[Path] = (),
    show: Callable[[Walk, float], None] = lambda *_: None,
) -> StagesResult:
    """With no `count`, it passes as many as it can. A signal ends the search, and all is kept."""
    outputs, count = Outputs(video=video), min(count or MOST_STAGES, MOST_STAGES)
    seed = fresh_seed() if seed is None else seed
    if out:
        require_movie_name(out)
    for path in filter(None, (out or locations.RUNS / "a movie", video)):
        require_writable(path)
    budget = _Budget(seconds_to_search(minutes, steps), FRAMES_PER_SAMPLE * (steps or math.inf))
    game_files = GameFiles.open(request := with_a_start(request))
    rom, files = game_files.rom, StageFiles(game_files.folder)
    require_writable(files.record_path)
    first = _first_state(game_files, files, record := files.read())

    with TracerPool(rom, first) as pool, ContinuousPlay(rom, first) as play:
        walk = Walk(pool, play, survey(pool, rom, first, _life_of(game_files)), seed, first.data)
        saver = Saver(files, rom, game_files.name, pool, walk)
        if record:
            saver.load(record)
            log.info("Going on from stage %d, which %s holds.", len(walk.stages), files.path)
        for path in recordings:
            saver.take_recording(path.expanduser())
        with StopRequest() as stop:
            log.info("Searching with seed %d. %s shows how far it is.", seed, saver.picture)

            def is_stopped() -> bool:
                show(walk, budget.elapsed)
                return stop()

            saver.save()
            _search(walk, saver, count, budget, is_stopped)
            searched_seconds = budget.elapsed
            saver.save()
            movie = _write_movie(game_files, walk, count, out)
    if not stop.signal:
        write_rules(game_files, files, walk.level)
    if video and not stop.signal:
        spec = resolve(replace(request, states=[str(files.state(0))]), [NO_AGENT])[1]
        with MoviePlayer(spec, read_movie(movie)) as player:
            show_movie(player, outputs)
    passed = [
        PassedStage(files.state_name(number), stage.steps, stage.frames)
        for number, stage in enumerate(walk.stages[:-1][:count])
    ]
    return StagesResult(
        game=game_files.folder.name,
        folder=game_files.folder.own_path,
        seed=seed,
        stages=passed,
        frames_searched=walk.frames,
        seconds=searched_seconds,
        movie=movie,
        picture=saver.picture,
        farthest=saver.farthest_state if len(passed) < count else None,
        signal=stop.signal,
    )
