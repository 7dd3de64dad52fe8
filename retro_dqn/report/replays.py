"""Play a game's actions again in a worker, to film it or the moments before a failure."""

import math
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from typing import NamedTuple

import numpy as np

from retro_dqn.emulation.probe import seconds_for
from retro_dqn.envs.env import Env
from retro_dqn.envs.games.game import Start
from retro_dqn.playback.pictures import frame_as_rgb, in_a_row
from retro_dqn.records.spaces import Action, is_vector
from retro_dqn.records.steps import TRUNCATIONS
from retro_dqn.report.failures import STALL_STEPS, Failure, stalled_after
from retro_dqn.runs.recording import RecordedGame
from retro_dqn.runs.video import Mp4Writer
from retro_dqn.system.opencv import cv2, png_bytes
from retro_dqn.workers.pool import Job

_MOST_FRAMES = 600  # a longer game is shown faster
_WIDEST_PIXELS = 400
_GAME_BYTES, _CLIP_BYTES = 1_400_000, 300_000
_CLIP_SECONDS = 4  # up to a failure


class Clip(NamedTuple):
    """The screen beside the agent's view: as MP4, and as PNGs of a second before and the end."""

    video: bytes
    pictures: list[bytes]


def _frames(env: Env, start: Start, actions: Sequence[Action]) -> Iterator[np.ndarray]:
    env.reset(start)
    for action in actions:
        frame, step = env.step(action)
        yield frame
        if step.episode:  # an environment need not repeat itself
            return


def _screen(env: Env) -> np.ndarray:
    screen = env.game.screen()
    scale = _WIDEST_PIXELS / screen.shape[1]
    return cv2.resize(screen, None, None, scale, scale, cv2.INTER_AREA) if scale < 1 else screen


def steps_shown(game: RecordedGame) -> int:
    """All of them, but for the rest of a stall that only a limit ended."""
    stalled = stalled_after(game)
    if stalled is None or game.episode.ending not in TRUNCATIONS:
        return game.length
    return min(game.length, stalled + 2 * STALL_STEPS)


def speed_of(game: RecordedGame) -> int:
    """Steps for each frame of its video."""
    return math.ceil(steps_shown(game) / _MOST_FRAMES)


def _mp4(pictures: Iterable[np.ndarray], rate: float, pixel_ratio: float, bit_rate: float) -> bytes:
    with tempfile.TemporaryFile() as file:
        with closing(Mp4Writer(file, rate, 0, pixel_ratio, int(bit_rate))) as writer:
            for picture in pictures:
                writer.add(picture)
        file.seek(0)
        return file.read()


def _film(env: Env, start: Start, actions: Sequence[Action], speed: int) -> bytes:
    rate = env.spec.steps_per_second
    screens = (_screen(env) for _ in islice(_frames(env, start, actions), 0, None, speed))
    return _mp4(screens, rate, env.spec.pixel_ratio, 8 * _GAME_BYTES * rate / _MOST_FRAMES)


def _clip(env: Env, start: Start, actions: Sequence[Action]) -> Clip | None:
    """None where an environment that does not repeat itself has ended sooner."""
    spec, rate, pictures = env.spec, env.spec.steps_per_second, []
    first = max(len(actions) - math.ceil(_CLIP_SECONDS * rate), 0)
    for frame in islice(_frames(env, start, actions), first, None):
        views = [] if is_vector(frame.shape) else [frame_as_rgb(frame, spec.env)]
        pictures.append(in_a_row(_screen(env), *views))
    if not pictures:
        return None
    last_second = pictures[-math.ceil(rate) - 1 :]
    video = _mp4(pictures, rate, 1, 8 * _CLIP_BYTES / _CLIP_SECONDS)
    return Clip(video, [png_bytes(last_second[0]), png_bytes(last_second[-1])])


def _limit(steps: int) -> float:
    return 60 + seconds_for(4 * steps)


def video_job(game: RecordedGame, start: Start) -> Job[bytes]:
    actions = [*game.actions[: steps_shown(game)]]
    return Job(_film, (start, actions, speed_of(game)), _limit(len(actions)))


def clip_job(failure: Failure, start: Start) -> Job[Clip | None]:
    actions = [*failure.game.actions[: failure.step + 1]]
    return Job(_clip, (start, actions), _limit(len(actions)))
