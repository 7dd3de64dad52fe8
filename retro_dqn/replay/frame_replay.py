"""Replay that stores each frame once, and builds stacks and n-step returns when sampled.

Each env writes a ring of its own. A slot holds a frame and the step taken from it. An
episode's final frame has a slot with no step, which is what a truncation bootstraps from.
"""

import math
from collections.abc import Iterator, Sequence
from typing import IO, NamedTuple

import numpy as np
import torch
from torch import Tensor

from retro_dqn.records.spaces import frame_bytes, frame_dtype
from retro_dqn.records.steps import SavedState
from retro_dqn.replay.frame_stores import make_frame_store
from retro_dqn.replay.priorities import Priorities
from retro_dqn.system.transfer import to_device

_CPU = torch.device("cpu")
# Frames are saved and loaded in pieces, so that there is never a second copy of them.
_PIECE_BYTES = 1 << 20


class Batch(NamedTuple):
    """`stacks` is [2, batch, ..., depth * channel]: the observations, and those n steps later.

    A target is `returns + discounts * value after`; `discounts` is 0 past a termination.
    `weights` [batch, head] multiply the losses: a step's masks, times its importance weight.
    """

    stacks: Tensor
    actions: Tensor
    returns: Tensor
    discounts: Tensor
    weights: Tensor


class FrameReplay:
    def __init__(
        self,
        capacity_steps: int,
        envs: int,
        frame_shape: tuple[int, ...],
        depth: int,
        n_step: int,
        discount: float,
        seed: int,
        learner: torch.device = _CPU,
        devices: Sequence[torch.device] = (_CPU,),
        *,
        heads: int = 1,
        mask_prob: float = 1.0,
        priority_exponent: float | None = None,
        durations: np.ndarray | None = None,
    ) -> None:
        """Frames are kept on `devices`, and batches arrive on `learner`.

        Of several `heads`, each learns from a step with `mask_prob`, drawn when it is stored.
        `durations` [action] are in steps, where some action outlasts one.
        """
        self._learner, self._frame_shape = learner, frame_shape
        self._ring = max(math.ceil(capacity_steps / envs), 2 * (depth + n_step))
        self._depth, self._n_step = depth, n_step
        self._powers = (discount ** np.arange(n_step + 1)).astype(np.float32)
        self._discount, self._durations = np.float32(discount), durations
        self._rng = np.random.default_rng(seed)
        slots = envs * self._ring
        self._frames = make_frame_store(slots, frame_shape, learner, devices)
        self._history = np.zeros(slots, np.uint8)  # earlier frames of the episode, up to depth - 1
        self._has_step = np.zeros(slots, bool)
        self._actions = np.zeros(slots, np.uint8)
        self._rewards = np.zeros(slots, np.float32)
        self._terminal = np.zeros(slots, bool)
        self._written = np.zeros(envs, np.int64)
        self._masks = np.zeros((slots, heads), bool) if heads > 1 else None
        self._mask_prob = mask_prob
        self.priorities = (
            None if priority_exponent is None else Priorities(slots, priority_exponent)
        )

    @staticmethod
    def bytes_per_step(frame_shape: tuple[int, ...]) -> int:
        return frame_bytes(frame_shape) + 8

    def _slots(self, envs: np.ndarray, positions: np.ndarray) -> np.ndarray:
        return envs * self._ring + positions % self._ring

    def _append(self, envs: np.ndarray, frames: np.ndarray, history: np.ndarray | int) -> None:
        slots = self._slots(envs, self._written[envs])
        self._frames.write(slots, frames)
        self._history[slots] = history
        self._has_step[slots] = False
        self._written[envs] += 1
        if self.priorities:
            # The oldest steps lose their stacks, and an earlier one now has its n steps after it.
            rings, newest = envs[:, None], self._written[envs, None] - 1
            self.priorities.tree[self._slots(rings, newest + np.arange(self._depth))] = 0
            ripe = self._slots(rings, newest - self._n_step)
            self.priorities.admit(ripe[self._has_step[ripe]])

    def begin_episode(self, env: int, frame: np.ndarray) -> None:
        self._append(np.array([env]), frame[None], 0)

    def add(
        self,
        envs: np.ndarray,
        actions: np.ndarray,
        rewards: np.ndarray,
        terminal: np.ndarray,
        frames: np.ndarray,
    ) -> None:
        """One step for each of these envs. `terminal` ends the return, not the episode."""
        slots = self._slots(envs, self._written[envs] - 1)
        self._has_step[slots] = True
        self._actions[slots] = actions
        self._rewards[slots] = rewards
        self._terminal[slots] = terminal
        if self._masks is not None:
            self._masks[slots] = self._rng.random(self._masks[slots].shape) < self._mask_prob
        self._append(envs, frames, np.minimum(self._history[slots] + 1, self._depth - 1))

    def _usable(self) -> tuple[np.ndarray, np.ndarray]:
        """Each ring's first position with a whole stack, and how many have n slots after them."""
        overwritten = self._written - self._ring
        first = np.where(overwritten > 0, overwritten + self._depth - 1, 0)
        return first, np.maximum(self._written - self._n_step - first, 0)

    @property
    def can_sample(self) -> bool:
        """Whether `sample` can find a step, among the final frames that it passes over."""
        if self.priorities:
            return self.priorities.tree.total > 0
        first, spans = self._usable()
        if spans.max() > 100:
            return True
        return any(
            self._has_step[self._slots(np.array(env), first[env] + np.arange(span))].any()
            for env, span in enumerate(spans)
        )

    def _draw(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        first, spans = self._usable()
        ends = np.cumsum(spans)
        draws = self._rng.integers(ends[-1], size=count)
        while True:
            envs = np.searchsorted(ends, draws, side="right")
            positions = draws + (first + spans - ends)[envs]
            final_frames = ~self._has_step[self._slots(envs, positions)]
            if not final_frames.any():
                return envs[:, None], positions[:, None]
            draws[final_frames] = self._rng.integers(ends[-1], size=final_frames.sum())

    def sample(self, count: int, importance: float = 1.0) -> Batch:
        """`importance`, from 0 to 1, is how far the weights undo the priorities."""
        if self.priorities:
            slots, weights = self.priorities.draw(count, importance, self._rng)
            envs, positions = np.divmod(slots[:, None], self._ring)
        else:
            (envs, positions), weights = self._draw(count), np.ones(count, np.float32)
        ahead = self._slots(envs, positions + np.arange(self._n_step))
        terminal = self._terminal[ahead]
        counted = self._has_step[ahead]
        counted[:, 1:] &= ~terminal[:, :-1]
        counted = np.logical_and.accumulate(counted, axis=1)
        lengths = counted.sum(axis=1)

        newest = np.stack([positions, positions + lengths[:, None]])
        history = self._history[self._slots(envs, newest)]
        back = np.minimum(np.arange(self._depth - 1, -1, -1), history)
        stacks = self._frames.stack(self._slots(envs, newest - back).reshape(-1, self._depth))
        actions = self._actions[ahead[:, 0]].astype(np.int64)
        powers, last_power = self._powers[:-1], self._powers[lengths]
        if self._durations is not None:
            taken = self._durations[self._actions[ahead]].astype(np.float32) * counted
            powers = self._discount ** (taken.cumsum(axis=1) - taken)
            last_power = self._discount ** taken.sum(axis=1)
        returns = (self._rewards[ahead] * counted * powers).sum(axis=1)
        discounts = last_power * ~(terminal & counted).any(axis=1)
        weights = weights[:, None] * (1 if self._masks is None else self._masks[ahead[:, 0]])
        return Batch(
            stacks.unflatten(0, (2, count)),
            *(to_device(part, self._learner) for part in (actions, returns, discounts, weights)),
        )

    def _columns(self) -> dict[str, np.ndarray]:
        names = ("history", "has_step", "actions", "rewards", "terminal")
        columns = {name: getattr(self, f"_{name}") for name in names}
        return columns if self._masks is None else columns | {"masks": self._masks}

    def _oldest_first(self) -> list[np.ndarray]:
        """Each ring's filled slots."""
        return [
            self._slots(np.array(env), np.arange(max(written - self._ring, 0), written))
            for env, written in enumerate(self._written.tolist())
        ]

    def _pieces(self, slots: np.ndarray) -> Iterator[np.ndarray]:
        size = max(_PIECE_BYTES // frame_bytes(self._frame_shape), 1)
        return (slots[start : start + size] for start in range(0, len(slots), size))

    def state_dict(self) -> SavedState:
        """Its "frames" come in pieces, as they are read. Loading takes them as a file."""
        rings = self._oldest_first()
        slots = np.concatenate(rings)
        state: SavedState = {
            "lengths": [len(ring) for ring in rings],
            "random": self._rng.bit_generator.state,
            "frames": (
                self._frames.read(piece).reshape(-1).view(np.uint8) for piece in self._pieces(slots)
            ),
            **{name: torch.from_numpy(column[slots]) for name, column in self._columns().items()},
        }
        if self.priorities:
            state["priorities"] = torch.from_numpy(self.priorities.tree[slots])
            state["highest_priority"] = self.priorities.highest
        return state

    def load_state_dict(self, state: SavedState) -> None:
        """The capacity may differ. A smaller replay keeps the newest steps."""
        self._rng.bit_generator.state = state["random"]
        frames: IO[bytes] = state["frames"]
        size, dtype, end = frame_bytes(self._frame_shape), frame_dtype(self._frame_shape), 0
        for env, length in zip(range(len(self._written)), state["lengths"], strict=True):
            end += length
            self._written[env] = kept = min(length, self._ring)
            slots = self._slots(np.array(env), np.arange(kept))
            for name, column in self._columns().items():
                column[slots] = state[name][end - kept : end].numpy()
            # The oldest steps have lost the earlier frames of their stacks.
            self._has_step[slots] &= self._history[slots] <= np.arange(kept)
            if self.priorities:
                self.priorities.highest = float(state.get("highest_priority", 1))
                self._load_priorities(env, state.get("priorities", torch.zeros(end))[:end])
            frames.seek((end - kept) * size)
            for piece in self._pieces(slots):
                pixels = np.frombuffer(bytearray(frames.read(len(piece) * size)), dtype)
                self._frames.write(piece, pixels.reshape(len(piece), *self._frame_shape))

    def _load_priorities(self, env: int, saved: Tensor) -> None:
        """`saved` ends with this ring's. A step that had none counts as new."""
        assert self.priorities
        kept = self._written[env]
        places = np.arange(kept - self._n_step)
        places = places[self._has_step[self._slots(np.array(env), places)]]
        own = saved[len(saved) - kept :].numpy()[places]
        slots = self._slots(np.array(env), places)
        self.priorities.tree[slots] = np.where(own > 0, own, self.priorities.highest)
