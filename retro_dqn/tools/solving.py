"""Search a game for a win, and leave a movie of the best that was found."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from retro_dqn.config.layers import last_value
from retro_dqn.config.seeds import fresh_seed
from retro_dqn.emulation.movie_files import save_movie
from retro_dqn.emulation.movie_log import Recorded
from retro_dqn.envs.env import Env
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.movie_player import MoviePlayer
from retro_dqn.envs.spec import GameSpec
from retro_dqn.errors import UserError
from retro_dqn.experiments.rollouts import run_on_env
from retro_dqn.integration.actions import Gamepad
from retro_dqn.integration.movie import read_movie, require_movie_name
from retro_dqn.playback.movies import show_movie
from retro_dqn.playback.show import Outputs
from retro_dqn.search.diagnosis import why_no_win
from retro_dqn.search.search import Search, SearchState
from retro_dqn.setup.games.player_view import NO_AGENT
from retro_dqn.setup.request import Request
from retro_dqn.setup.resolve import open_requested, require_trainable, resolve
from retro_dqn.setup.settings.challenges import challenge_flag, require_life, require_win
from retro_dqn.system import locations
from retro_dqn.system.atomic import require_writable
from retro_dqn.system.signals import StopRequest
from retro_dqn.tools.explain import explain_condition
from retro_dqn.tools.states.next_stage import save_next_stage, stage_path

log = logging.getLogger("retro_dqn")

DEFAULT_MINUTES = 10


@dataclass(frozen=True)
class SolveResult:
    """`won` is None where no win is defined, and `hits_taken` where no life is."""

    game: str
    seed: int
    won: bool | None
    raw_return: float
    length: int
    hits_taken: int | None
    steps_searched: int
    seconds: float
    movie: Path
    state: Path | None
    advice: list[str]
    signal: int | None

    def as_json(self) -> dict[str, Any]:
        values = {k: str(v) if isinstance(v, Path) else v for k, v in vars(self).items()}
        values["return"] = values.pop("raw_return")
        return values


def _searched_game(request: Request) -> tuple[GameSpec, str | None]:
    """And its challenge, which the search aims at, so that the game itself must play on."""
    chosen = last_value(request.layers, "challenge")
    (flag,) = challenge_flag(str(chosen or "none"))
    layers = [*request.layers, *challenge_flag("none"), NO_AGENT]
    request = replace(request, layers=layers)
    require_trainable(opened := open_requested(request, ()))
    spec = resolve(request, game=opened)[1]
    if not isinstance(spec, GameSpec):
        raise UserError(f"solve needs a console's snapshots, which {spec.name} lacks.")
    game, start = spec.integration, spec.integration.states[0]
    if game.states[1:]:
        log.info("Searching from %s alone. --state chooses another.", start.path.name)
    require_win(challenge := flag.values["challenge"], game)
    require_life(challenge, spec)
    return spec.without_randomness(start, backend="subprocess"), challenge


def best_buttons(request: Request, steps: int) -> np.ndarray:
    """Of a search that leaves no file: uint8 [frame, button]."""
    spec, _ = _searched_game(request)
    best = Search(spec, seed=0).run(lambda now: now.steps < steps).best
    pad = Gamepad(spec.actions, spec.integration.rom.console, spec.env.frame_skip, spec.env.tap)
    return np.array([pad.next_frame(a) for a in best.actions for _ in range(pad.lengths[a])])


def _record(env: Env, actions: bytes) -> Recorded:
    game = env.retro_game
    env.reset(Start(0, records=True))
    for action in actions:
        if game.advance(action).terminated:
            break
    movie = game.close_movie()
    assert movie
    return movie


def _write_movie(spec: GameSpec, actions: bytes, out: Path | None) -> Path:
    recorded, game = run_on_env(spec, _record, actions, steps=len(actions)), spec.integration
    return save_movie(recorded, game.rom, game.folder, out or locations.RUNS, is_folder=not out)


def seconds_to_search(minutes: float | None, steps: int | None) -> float:
    """A limit on steps alone lifts the default limit on time."""
    return 60 * (DEFAULT_MINUTES if minutes is None and steps is None else minutes or math.inf)


def solve(
    request: Request,
    minutes: float | None = None,
    steps: int | None = None,
    stop_at: float | None = None,
    seed: int | None = None,
    out: Path | None = None,
    video: Path | None = None,
    save_as: str | None = None,
    show: Callable[[SearchState, float], None] = lambda *_: None,
) -> SolveResult:
    """A signal ends the search, and the best so far is kept."""
    began, outputs = time.monotonic(), Outputs(video=video)
    spec, challenge = _searched_game(request)
    settings, seed = spec.integration.settings, fresh_seed() if seed is None else seed
    if out:
        require_movie_name(out)
    state = stage_path(spec, save_as) if save_as else None
    for path in filter(None, (out or locations.RUNS / "a movie", video)):
        require_writable(path)
    seconds = seconds_to_search(minutes, steps)

    def keep_going(now: SearchState) -> bool:
        show(now, elapsed := time.monotonic() - began)
        is_spent = elapsed >= seconds or now.steps >= (steps or math.inf)
        has_enough = stop_at is not None and now.best.raw_return >= stop_at
        return not now.steps or not (stop() or is_spent or has_enough)

    with StopRequest() as stop:
        log.info("Searching %s with seed %d. Ctrl-C keeps the best so far.", spec.name, seed)
        found = Search(spec, seed, challenge).run(keep_going)
        searched_seconds, best = time.monotonic() - began, found.best
        movie = _write_movie(spec, best.actions, out)
    with MoviePlayer(spec, read_movie(movie)) as player:
        (episode,) = show_movie(player, outputs).episodes
    won = None if settings.win is None else episode.ending == "won"
    advice = (
        why_no_win(spec, found, explain_condition(settings.win)) if settings.win and not won else []
    )
    if state and won:
        advice += save_next_stage(spec.integration, read_movie(movie), state)
    elif state:
        state = None
        advice.append("No state was saved, as no win was found.")
    return SolveResult(
        game=spec.name,
        seed=seed,
        won=won,
        raw_return=episode.raw_return,
        length=episode.steps,
        hits_taken=best.hits if spec.life_name else None,
        steps_searched=found.steps,
        seconds=searched_seconds,
        movie=movie,
        state=state,
        advice=advice,
        signal=stop.signal,
    )
