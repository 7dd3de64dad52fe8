"""An observation is a stack of the latest frames."""

from collections.abc import Sequence

import numpy as np

from retro_dqn.records.spaces import frame_dtype


class FrameStacks:
    """Each env's latest frames, oldest first. An episode's first frame fills its stack."""

    def __init__(self, envs: int, depth: int, frame_shape: tuple[int, ...]) -> None:
        self._stacks = np.zeros((envs, depth, *frame_shape), frame_dtype(frame_shape))

    @property
    def observations(self) -> np.ndarray:
        """[env, depth * channel, ...], in the stacks' own memory."""
        return self._stacks.reshape(len(self._stacks), -1, *self._stacks.shape[3:])

    def begin(self, env: int, frame: np.ndarray, earlier: np.ndarray | None = None) -> None:
        self._stacks[env] = frame
        if earlier is not None:
            self._stacks[env, :-1] = earlier

    def push(self, envs: Sequence[int] | np.ndarray, frames: np.ndarray) -> None:
        self._stacks[envs, :-1] = self._stacks[envs, 1:]
        self._stacks[envs, -1] = frames
