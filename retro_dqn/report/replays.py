"""Play a game's actions again in a worker, to film it or to picture some of its steps."""

import math
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing

import numpy as np

from retro_dqn.emulation.probe import seconds_for
from retro_dqn.envs.env import Env
from retro_dqn.envs.games.game import Start
from retro_dqn.playback.pictures import frame_as_rgb, side_by_side
from retro_dqn.records.spaces import Action, is_vector
from retro_dqn.report.failures import Failure
from retro_dqn.report.games import Game
from retro_dqn.runs.video import Mp4Writer
from retro_dqn.system.opencv import cv2
from retro_dqn.workers.pool import Job

_MOST_FRAMES = 600  # a longer game is shown faster
_WIDEST_PIXELS = 400
_MOMENTS = 3  # of the last second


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


def speed_of(game: Game) -> int:
    """Steps for each frame of its video."""
    return math.ceil(game.length / _MOST_FRAMES)


def _film(env: Env, start: Start, actions: Sequence[Action], speed: int, most_bytes: int) -> bytes:
    spec = env.spec
    rate = spec.steps_per_second
    bit_rate = int(8 * most_bytes * rate / _MOST_FRAMES)
    with tempfile.TemporaryFile() as file:
        with closing(Mp4Writer(file, rate, 0, spec.pixel_ratio, bit_rate)) as writer:
            for step, _ in enumerate(_frames(env, start, actions)):
                if step % speed == 0:
                    writer.add(_screen(env))
        file.seek(0)
        return file.read()


def _picture(env: Env, start: Start, actions: Sequence[Action], steps: list[int]) -> list[bytes]:
    pictures = []
    for step, frame in enumerate(_frames(env, start, actions)):
        if step in steps:
            views = (
                [] if is_vector(frame.shape) else [frame_as_rgb(frame, env.spec.packed_variables)]
            )
            pictures.append(side_by_side(_screen(env), *views, scale=1))
    return pictures


def _limit(steps: int) -> float:
    return 60 + seconds_for(4 * steps)


def video_job(game: Game, most_bytes: int) -> Job[bytes]:
    actions = game.rollout.actions[: game.length]
    return Job(_film, (game.start, actions, speed_of(game), most_bytes), _limit(game.length))


def last_second_job(failure: Failure, steps_per_second: float) -> Job[list[bytes]]:
    """PNGs of the screen beside the agent's view, the oldest first."""
    moments = np.linspace(failure.step - steps_per_second, failure.step, _MOMENTS).round().clip(0)
    actions = failure.game.rollout.actions[: failure.step + 1]
    return Job(_picture, (failure.game.start, actions, moments.tolist()), _limit(failure.step))
