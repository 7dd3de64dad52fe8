"""Play episodes into a window, a video and movies. Each one's library is imported when used."""

import logging
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

from retro_dqn.agents.players import Player
from retro_dqn.emulation.movie_files import save_movie
from retro_dqn.emulation.movie_log import Recorded
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.spec import GameSpec, Spec
from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.errors import UserError
from retro_dqn.integration.movie import require_movie_name
from retro_dqn.playback.person import Person
from retro_dqn.records.scores import Score, rank
from retro_dqn.records.steps import Steps
from retro_dqn.system.atomic import require_writable
from retro_dqn.system.signals import Signalled, StopRequest
from retro_dqn.training import filming
from retro_dqn.training.evaluation import Games, play_episodes

log = logging.getLogger("retro_dqn")

# Play continues for this long after an episode, so that a win is visible.
RUN_ON_SECONDS = 3


@dataclass(frozen=True)
class Outputs:
    window: bool = False
    video: Path | None = None
    movie_folder: Path | None = None
    scale: int | None = None
    overlay: bool = False
    files: list[Path] = field(default_factory=list)  # those written
    recordings: list[Recorded] | None = None  # gets a movie of each episode
    movie: Path | None = None  # of the one episode
    players: int = 1  # with 2, the person at the window has pad 2

    def __post_init__(self) -> None:
        if self.movie:
            require_movie_name(self.movie)
            require_writable(self.movie)
        if self.window:
            from retro_dqn.playback.window import require_display

            require_display("Use --video FILE.mp4 instead of --render.")
        if self.video:
            from retro_dqn.runs.video import require_video_name

            require_video_name(self.video)


def open_viewers(
    spec: Spec, outputs: Outputs, opened: ExitStack, caption: str = "", person: Person | None = None
) -> tuple[list[filming.Viewer], Callable[[], bool]]:
    """Returns the viewers, and a function that tells whether the user has closed the window."""
    viewers: list[filming.Viewer] = []
    if outputs.video:
        from retro_dqn.playback.video import recording_video

        video = recording_video(outputs.video, spec, outputs.scale, outputs.overlay)
        recorder = opened.enter_context(video)
        recorder.caption = caption
        outputs.files.append(outputs.video)
        viewers.append(recorder)
    if not outputs.window:
        return viewers, lambda: False
    from retro_dqn.playback.viewer import Viewer

    window = opened.enter_context(closing(Viewer(spec, outputs.scale, person=person)))
    return [*viewers, window], lambda: window.has_quit


def show(
    spec: Spec,
    player: Player,
    episodes: int,
    seed: int,
    outputs: Outputs,
    first: int = 0,
    caption: str = "",
) -> Score:
    is_a_console = isinstance(spec, GameSpec)
    if (outputs.movie_folder or outputs.movie) and not is_a_console:
        flag = "--out" if outputs.movie else "--bk2"
        raise UserError(f"{flag} records only console games, not {spec.name}. Use --video.")
    if outputs.players > 1 and not is_a_console:
        raise UserError(f"--players is for console games, not {spec.name}. Drop it.")

    def keep_movie(recorded: Recorded) -> None:
        assert isinstance(spec, GameSpec)
        rom, game = spec.integration.rom, spec.integration.folder
        if outputs.recordings is not None:
            outputs.recordings.append(recorded)
        if outputs.movie_folder:
            outputs.files.append(save_movie(recorded, rom, game, outputs.movie_folder, True))
        if outputs.movie:
            outputs.files.append(save_movie(recorded, rom, game, outputs.movie))

    keeps_movies = outputs.movie_folder or outputs.movie or outputs.recordings is not None
    if outputs.movie_folder:
        require_writable(outputs.movie_folder / "a movie")
    with ExitStack() as opened:
        envs = opened.enter_context(VectorEnv(spec, 1))
        # The best of several is shown as it was scored.
        may_join = outputs.window and is_a_console and not caption
        person = Person(envs, outputs.players) if may_join else None
        viewers, has_quit = open_viewers(spec, outputs, opened, caption, person)
        # A person's play cannot be made again, so Ctrl-C keeps its movie.
        stop = StopRequest()
        if person and keeps_movies:
            opened.enter_context(stop)

        def should_stop() -> bool:
            return has_quit() or stop()

        camera = filming.Camera(envs, viewers, player.value_kind, should_stop, RUN_ON_SECONDS)
        is_unfinished = True

        def keep_ended_movie(steps: Steps, playing: object) -> None:
            nonlocal is_unfinished
            is_unfinished = not steps.episodes
            if keeps_movies and steps.episodes:
                keep_movie(envs.movie(0))

        start = Start(records=bool(keeps_movies), players=outputs.players)
        games = Games(seed, episodes, first, start=start, films=bool(viewers))
        played = play_episodes(envs, player, games, [camera, keep_ended_movie], should_stop)
        if keeps_movies and is_unfinished:
            keep_movie(envs.movie(0))
        if person and person.steps_played and not person.is_opponent:
            log.warning(
                "You played %d steps, so the score is not the model's.", person.steps_played
            )
        if stop.signal:
            log.warning("Wrote %s", ", ".join(map(str, outputs.files)))
            raise Signalled(stop.signal)
        return played.score


def best_number(score: Score, challenge: str | None) -> int:
    return max(range(len(score.episodes)), key=lambda n: rank(score.episodes[n], challenge))


def show_best(spec: Spec, player: Player, episodes: int, seed: int, outputs: Outputs) -> Score:
    """Scores all episodes, and replays the best. They play one at a time, because another batch
    size would round the network's outputs differently, and the replay could then diverge.
    """
    if outputs.window or outputs.video:
        spec.require_screen("--render" if outputs.window else "--video")
    with VectorEnv(spec, 1) as envs:
        score = play_episodes(envs, player, Games(seed, episodes)).score
    show(spec, player, 1, seed, outputs, best_number(score, spec.challenge), f"Best of {episodes}")
    return score
