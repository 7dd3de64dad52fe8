"""Play episodes into a window, a video and movies."""

import itertools
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

from retro_dqn.agents.players import Player
from retro_dqn.envs.spec import GameSpec, Spec
from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.errors import UserError
from retro_dqn.playback.viewer import Viewer
from retro_dqn.playback.window import require_display
from retro_dqn.records.scores import Score
from retro_dqn.runs.video import VideoWriter, require_video_name
from retro_dqn.system.atomic import replacing, writing
from retro_dqn.training import evaluation


@dataclass(frozen=True)
class Outputs:
    window: bool = False
    video: Path | None = None
    movie_folder: Path | None = None
    scale: int | None = None
    files: list[Path] = field(default_factory=list)  # those written

    def __post_init__(self) -> None:
        if self.window:
            require_display("Give --video FILE.mp4 in place of --render.")
        if self.video:
            require_video_name(self.video)


def claim_movie(folder: Path, game: str) -> Path:
    """stable-retro writes nothing, and says nothing, where it cannot."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        paths = (folder / f"{game}-{number:06}.bk2" for number in itertools.count())
        path = next(path for path in paths if not path.exists())
        path.touch()
        path.unlink()
    return path


def open_viewers(
    spec: Spec, outputs: Outputs, opened: ExitStack
) -> tuple[list[evaluation.Viewer], Callable[[], bool]]:
    """The viewers, and whether the window has been closed."""
    if outputs.window or outputs.video:
        spec.require_screen("--render" if outputs.window else "--video")
    viewers: list[evaluation.Viewer] = []
    if outputs.video:
        outputs.video.parent.mkdir(parents=True, exist_ok=True)
        outputs.files.append(outputs.video)
        file = opened.enter_context(replacing(outputs.video))
        writer = VideoWriter(
            file, outputs.video.suffix, spec.screen_shape, spec.frames_per_second, outputs.scale
        )
        viewers.append(opened.enter_context(closing(writer)))
    if not outputs.window:
        return viewers, lambda: False
    window = opened.enter_context(closing(Viewer(spec, outputs.scale)))
    return [*viewers, window], lambda: window.has_quit


def show(spec: Spec, player: Player, episodes: int, seed: int, outputs: Outputs) -> Score:
    if outputs.movie_folder and not isinstance(spec, GameSpec):
        raise UserError(f"--bk2 is stable-retro's format, and not for {spec.name}. Give --video.")

    def next_movie(episode: int) -> Path:
        assert outputs.movie_folder
        outputs.files.append(claim_movie(outputs.movie_folder, spec.name))
        return outputs.files[-1]

    with ExitStack() as opened:
        viewers, has_quit = open_viewers(spec, outputs, opened)
        return evaluation.play_episodes(
            opened.enter_context(VectorEnv(spec, 1)),
            player,
            episodes,
            seed,
            viewers=viewers,
            movie_path=next_movie if outputs.movie_folder else None,
            should_stop=has_quit,
        )
