"""Play episodes into a window, a video and movies. Each one's library is imported when used."""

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
from retro_dqn.records.scores import Score, rank
from retro_dqn.records.steps import Steps
from retro_dqn.system.atomic import require_writable
from retro_dqn.training import filming
from retro_dqn.training.evaluation import Games, play_episodes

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

    def __post_init__(self) -> None:
        if self.window:
            from retro_dqn.playback.window import require_display

            require_display("Use --video FILE.mp4 instead of --render.")
        if self.video:
            from retro_dqn.runs.video import require_video_name

            require_video_name(self.video)


def open_viewers(
    spec: Spec, outputs: Outputs, opened: ExitStack, caption: str = ""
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

    window = opened.enter_context(closing(Viewer(spec, outputs.scale)))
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
    if outputs.movie_folder and not isinstance(spec, GameSpec):
        raise UserError(f"--bk2 records only console games, not {spec.name}. Use --video.")

    def keep_movie(recorded: Recorded) -> None:
        assert isinstance(spec, GameSpec)
        rom, game = spec.integration.rom, spec.integration.folder
        if outputs.recordings is not None:
            outputs.recordings.append(recorded)
        if outputs.movie_folder:
            outputs.files.append(save_movie(recorded, rom, game, outputs.movie_folder, True))

    keeps_movies = outputs.movie_folder or outputs.recordings is not None
    if outputs.movie_folder:
        require_writable(outputs.movie_folder / "a movie")
    with ExitStack() as opened:
        viewers, has_quit = open_viewers(spec, outputs, opened, caption)
        envs = opened.enter_context(VectorEnv(spec, 1))
        camera = filming.Camera(envs, viewers, player.value_kind, has_quit, RUN_ON_SECONDS)
        is_unfinished = True

        def keep_ended_movie(steps: Steps, playing: object) -> None:
            nonlocal is_unfinished
            is_unfinished = not steps.episodes
            if keeps_movies and steps.episodes:
                keep_movie(envs.movie(0))

        start = Start(records=bool(keeps_movies))
        games = Games(seed, episodes, first, start=start, films=bool(viewers))
        played = play_episodes(envs, player, games, [camera, keep_ended_movie], has_quit)
        if keeps_movies and is_unfinished:
            keep_movie(envs.movie(0))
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
