"""Replay that stores each frame once, and builds stacks and n-step returns when sampled.

Each worker writes a ring of its own. A slot holds a frame and the step taken from it. An
episode's final frame has a slot with no step, which is what a truncation bootstraps from.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from retro_dqn.replay.frame_stores import make_frame_store
from retro_dqn.transfer import to_device

_CPU = torch.device("cpu")


class Batch(NamedTuple):
    """`stacks` is uint8 [2, batch, height, width, depth * channel]: before, and n steps after.

    A target is `returns + discounts * value after`; `discounts` is 0 past a termination.
    """

    stacks: Tensor
    actions: Tensor
    returns: Tensor
    discounts: Tensor


class FrameReplay:
    def __init__(
        self,
        capacity_steps: int,
        workers: int,
        frame_shape: tuple[int, ...],
        depth: int,
        n_step: int,
        discount: float,
        seed: int,
        learner: torch.device = _CPU,
        devices: Sequence[torch.device] = (_CPU,),
    ) -> None:
        """Frames are kept on `devices`, and batches arrive on `learner`."""
        self._learner = learner
        self._ring = max(math.ceil(capacity_steps / workers), 2 * (depth + n_step))
        self._depth, self._n_step = depth, n_step
        self._powers = (discount ** np.arange(n_step + 1)).astype(np.float32)
        self._random = np.random.default_rng(seed)
        slots = workers * self._ring
        self._frames = make_frame_store(slots, frame_shape, learner, devices)
        self._history = np.zeros(slots, np.uint8)  # earlier frames of the episode, up to depth - 1
        self._has_step = np.zeros(slots, bool)
        self._actions = np.zeros(slots, np.uint8)
        self._rewards = np.zeros(slots, np.float32)
        self._terminal = np.zeros(slots, bool)
        self._written = np.zeros(workers, np.int64)

    @staticmethod
    def bytes_per_step(frame_shape: tuple[int, ...]) -> int:
        return math.prod(frame_shape) + 8

    def _slots(self, workers: np.ndarray, positions: np.ndarray) -> np.ndarray:
        return workers * self._ring + positions % self._ring

    def _append(self, workers: np.ndarray, frames: np.ndarray, history: np.ndarray | int) -> None:
        slots = self._slots(workers, self._written[workers])
        self._frames.write(slots, frames)
        self._history[slots] = history
        self._has_step[slots] = False
        self._written[workers] += 1

    def begin_episode(self, worker: int, frame: np.ndarray) -> None:
        self._append(np.array([worker]), frame[None], 0)

    def add(
        self,
        workers: np.ndarray,
        actions: np.ndarray,
        rewards: np.ndarray,
        terminal: np.ndarray,
        frames: np.ndarray,
    ) -> None:
        """One step for each of these workers. `terminal` ends the return, not the episode."""
        slots = self._slots(workers, self._written[workers] - 1)
        self._has_step[slots] = True
        self._actions[slots] = actions
        self._rewards[slots] = rewards
        self._terminal[slots] = terminal
        self._append(workers, frames, np.minimum(self._history[slots] + 1, self._depth - 1))

    def _usable(self) -> tuple[np.ndarray, np.ndarray]:
        """Each ring's first position with a whole stack, and how many have n slots after them."""
        overwritten = self._written - self._ring
        first = np.where(overwritten > 0, overwritten + self._depth - 1, 0)
        return first, np.maximum(self._written - self._n_step - first, 0)

    @property
    def can_sample(self) -> bool:
        return bool(self._usable()[1].max() > 1)

    def _draw(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        first, spans = self._usable()
        ends = np.cumsum(spans)
        draws = self._random.integers(ends[-1], size=count)
        while True:
            workers = np.searchsorted(ends, draws, side="right")
            positions = draws + (first + spans - ends)[workers]
            final_frames = ~self._has_step[self._slots(workers, positions)]
            if not final_frames.any():
                return workers[:, None], positions[:, None]
            draws[final_frames] = self._random.integers(ends[-1], size=final_frames.sum())

    def sample(self, count: int) -> Batch:
        workers, positions = self._draw(count)
        ahead = self._slots(workers, positions + np.arange(self._n_step))
        terminal = self._terminal[ahead]
        counted = self._has_step[ahead]
        counted[:, 1:] &= ~terminal[:, :-1]
        counted = np.logical_and.accumulate(counted, axis=1)
        lengths = counted.sum(axis=1)

        newest = np.stack([positions, positions + lengths[:, None]])
        history = self._history[self._slots(workers, newest)]
        back = np.minimum(np.arange(self._depth - 1, -1, -1), history)
        stacks = self._frames.stack(self._slots(workers, newest - back).reshape(-1, self._depth))
        actions = self._actions[ahead[:, 0]].astype(np.int64)
        returns = (self._rewards[ahead] * counted * self._powers[:-1]).sum(axis=1)
        discounts = self._powers[lengths] * ~(terminal & counted).any(axis=1)
        return Batch(
            stacks.unflatten(0, (2, count)),
            *(to_device(part, self._learner) for part in (actions, returns, discounts)),
        )
