"""Replay that stores each frame once, and builds stacks and n-step returns when sampled.

Each env writes a ring of its own. A slot holds a frame and the step taken from it. An
episode's final frame has a slot with no step, which is what a truncation bootstraps from.

The host keeps the steps in numpy, where storing a batch takes a few array operations. `sync` copies
what has changed to the frames' device. Sampling reads only there, and reads nothing back, so a CUDA
graph can hold it.
"""

import math
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import IO, Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from retro_dqn.records.spaces import frame_bytes, frame_dtype, is_vector
from retro_dqn.records.steps import SavedState
from retro_dqn.replay.frame_stores import DeviceFrames, HostFrames
from retro_dqn.replay.mirror import Mirror
from retro_dqn.replay.priorities import Priorities
from retro_dqn.system.transfer import to_device

_CPU = torch.device("cpu")
# Frames are saved and loaded in pieces, so that there is never a second copy of them.
_PIECE_BYTES = 1 << 20
_BYTES_BESIDE_A_FRAME = 47  # of the table and the priorities, on the host and the device
# A slot's row, as a checkpoint names and types each part. Any masks follow, one for each head.
_COLUMNS = {
    "history": torch.uint8,  # earlier frames of the episode, up to depth - 1
    "has_step": torch.bool,
    "actions": torch.uint8,
    "rewards": torch.float32,
    "terminal": torch.bool,
}
_HISTORY, _HAS_STEP, _ACTION, _REWARD, _TERMINAL = range(len(_COLUMNS))
_STEP, _MASKS = slice(_HAS_STEP, None), slice(len(_COLUMNS), None)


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
        self._rng, self._mask_prob = np.random.default_rng(seed), mask_prob
        slots = envs * self._ring
        is_on_host = is_vector(frame_shape) or [*devices] == [_CPU]
        self._frames: HostFrames | DeviceFrames = (
            HostFrames(slots, frame_shape, learner)
            if is_on_host
            else DeviceFrames(slots, frame_shape, learner, devices)
        )
        self.device = device = self._frames.device
        self.is_on_learner = not is_on_host and {*devices} == {learner}
        self.priorities = Priorities(slots, priority_exponent, device)
        self._mask_count = heads if heads > 1 else 0
        shape = slots, len(_COLUMNS) + self._mask_count
        self._table = Mirror(shape, np.float32, device)
        self._device_table = torch.zeros(shape, device=device)
        by_action = discount ** (np.ones(256) if durations is None else durations)
        self._discounts = torch.tensor(by_action, dtype=torch.float32, device=device)
        self._ahead = torch.arange(n_step, device=device)
        self._back = torch.arange(depth - 1, -1, -1, device=device)
        # From a new frame: the step that now has its n steps after it, and those that lose a frame.
        self._touched = np.array([-n_step, *range(depth)])
        # For each env: its frames, where its episode began, and its last `terminate_earlier`.
        self._written, self._episode_from, self._open_from = np.zeros((3, envs), np.int64)
        self._can_sample = False

    @staticmethod
    def bytes_per_step(frame_shape: tuple[int, ...]) -> int:
        return frame_bytes(frame_shape) + _BYTES_BESIDE_A_FRAME

    def _slots(self, envs: Any, positions: Any) -> Any:
        """Of arrays or of tensors."""
        return envs * self._ring + positions % self._ring

    def _write_frames(self, envs: np.ndarray, positions: np.ndarray, frames: np.ndarray) -> None:
        """Each takes the next slot of its env's ring, and has no step yet."""
        touched = self._slots(envs[:, None], positions[:, None] + self._touched)
        ready, slots, overwritten = touched[:, 0], touched[:, 1], touched[:, 1:]
        self._frames.write(slots, frames)
        rows = np.zeros((len(envs), len(_COLUMNS) + self._mask_count), np.float32)
        rows[:, _HISTORY] = np.minimum(positions - self._episode_from[envs], self._depth - 1)
        self._table.write(slots, rows)
        self.priorities.usable.write(overwritten, False)
        self.priorities.usable.write(ready, self._table[ready, _HAS_STEP])

    def begin_episodes(
        self,
        envs: Sequence[int],
        frames: np.ndarray,
        earlier: Mapping[int, np.ndarray] = MappingProxyType({}),
    ) -> None:
        """From mid-game, the `earlier` frames of an env's stack take slots with no step."""
        owners, positions, all_frames = list[int](), list[int](), list[np.ndarray]()
        for env, frame in zip(envs, frames, strict=True):
            own, first = [*earlier.get(env, ()), frame], int(self._written[env])
            owners += [env] * len(own)
            positions += range(first, first + len(own))
            all_frames += own
            self._episode_from[env], self._open_from[env] = first, positions[-1]
            self._written[env] = positions[-1] + 1
        if owners:
            self._write_frames(np.array(owners), np.array(positions), np.array(all_frames))

    def add(
        self,
        envs: np.ndarray,
        actions: np.ndarray,
        rewards: np.ndarray,
        terminal: np.ndarray,
        frames: np.ndarray,
    ) -> None:
        """One step for each of these envs. `terminal` stops bootstrapping, even in mid-episode."""
        if not len(envs):
            return
        steps = np.ones((len(envs), len(_COLUMNS) + self._mask_count), np.float32)
        steps[:, _ACTION], steps[:, _REWARD], steps[:, _TERMINAL] = actions, rewards, terminal
        if self._mask_count:
            steps[:, _MASKS] = self._rng.random((len(envs), self._mask_count)) < self._mask_prob
        positions = self._written[envs]
        self._table.write(self._slots(envs, positions - 1), steps[:, _STEP], _STEP)
        self._write_frames(envs, positions, frames)
        self._written[envs] = positions + 1

    def terminate_earlier(self, env: int, steps: int) -> None:
        """Make terminal the step this many before the env's last, as far back as the last call.

        It stays within the episode. The later steps give it their rewards, and are never sampled.
        """
        newest, room = self._written[env] - 1, self._ring - self._depth - 1
        count = min(steps + 1, newest - self._open_from[env], room)
        self._open_from[env] = newest
        slots = self._slots(env, np.arange(newest - count, newest))
        last, dropped = slots[:1], slots[1:]
        self._table.write(last, self._table[slots, _REWARD].sum(), _REWARD)
        self._table.write(last, 1, _TERMINAL)
        self._table.write(dropped, 0, slice(_HAS_STEP, _TERMINAL + 1))
        self.priorities.usable.write(dropped, False)

    def exclude(self, env: int, positions: Sequence[int]) -> None:
        """Never draw the steps from these frames, counted from the env's first.

        Each must already have its n steps after it, or those would admit it again.
        """
        self.priorities.usable.write(self._slots(env, np.array(positions, np.int64)), False)

    def sync(self) -> None:
        """Let `batch_at` see all that has been stored."""
        slots, rows = self._table.take_changes()
        self._device_table.index_copy_(0, slots, rows)
        self.priorities.sync()

    @property
    def can_sample(self) -> bool:
        self._can_sample = self._can_sample or bool(self.priorities.usable[:].any())
        return self._can_sample

    def fractions(self, count: int) -> np.ndarray:
        """For `batch_at`: one from each equal part of the replay."""
        return (np.arange(count) + self._rng.random(count)) / count

    def sample(self, count: int, importance: float = 1.0) -> Batch:
        self.sync()
        return self.batch_at(to_device(self.fractions(count), self.device), importance)

    def batch_at(self, fractions: Tensor, importance: Tensor | float = 1.0) -> Batch:
        """`importance`, from 0 to 1, is how far the weights undo the priorities."""
        slots, weights = self.priorities.draw(fractions, importance)
        envs, positions = slots[:, None] // self._ring, slots[:, None]
        steps = self._device_table[self._slots(envs, positions + self._ahead)]
        has_step, actions, rewards, terminal = steps.unbind(dim=2)[_HAS_STEP : _TERMINAL + 1]
        actions, goes_on = actions.long(), 1 - terminal
        has_step[:, 1:] *= goes_on[:, :-1]
        counted = has_step.cumprod(dim=1)
        powers = (self._discounts[actions] * goes_on * counted + (1 - counted)).cumprod(dim=1)
        rewards = rewards * counted
        returns = rewards[:, 0] + (rewards[:, 1:] * powers[:, :-1]).sum(dim=1)

        newest = torch.stack([positions, positions + counted.sum(dim=1, keepdim=True).long()])
        history = self._device_table[self._slots(envs, newest), _HISTORY].long()
        stacked = self._slots(envs, newest - self._back.minimum(history))
        stacks = self._frames.stack(stacked.view(-1, self._depth))
        weights = weights[:, None] * steps[:, 0, _MASKS] if self._mask_count else weights[:, None]
        rest = actions[:, 0], returns, powers[:, -1], weights
        # A GPU runs its work in order, but the host would read a copy before it had arrived.
        may_go_on = self._learner.type == "cuda"
        return Batch(
            stacks.unflatten(0, (2, -1)),
            *(part.contiguous().to(self._learner, non_blocking=may_go_on) for part in rest),
        )

    def _filled_slots(self, env: int) -> np.ndarray:
        """Oldest first."""
        written = int(self._written[env])
        return self._slots(env, np.arange(max(written - self._ring, 0), written))

    def _pieces(self, slots: np.ndarray) -> list[np.ndarray]:
        size = max(_PIECE_BYTES // frame_bytes(self._frame_shape), 1)
        return [slots[first : first + size] for first in range(0, len(slots), size)]

    def state_dict(self) -> SavedState:
        """Its "frames" come in pieces, as they are read. Loading takes them as a file."""
        self.sync()
        rings = [self._filled_slots(env) for env in range(len(self._written))]
        slots = np.concatenate(rings)
        state: SavedState = {
            "lengths": [len(ring) for ring in rings],
            "random": self._rng.bit_generator.state,
            "frames": (
                self._frames.read(piece).reshape(-1).view(np.uint8) for piece in self._pieces(slots)
            ),
        }
        for column, (name, dtype) in enumerate(_COLUMNS.items()):
            state[name] = torch.from_numpy(self._table[slots, column]).to(dtype)
        if self._mask_count:
            state["masks"] = torch.from_numpy(self._table[slots, _MASKS]).bool().contiguous()
        if self.priorities.exponent is not None:
            state["priorities"] = self.priorities.values.cpu()[slots]
            state["highest_priority"] = self.priorities.highest.item()
        return state

    def load_state_dict(self, state: SavedState) -> None:
        """The capacity may differ. A smaller replay keeps the newest steps."""
        self._rng.bit_generator.state = state["random"]
        frames: IO[bytes] = state["frames"]
        size, dtype, end = frame_bytes(self._frame_shape), frame_dtype(self._frame_shape), 0
        if self.priorities.exponent is None:
            state = {name: value for name, value in state.items() if "priorit" not in name}
        self.priorities.highest.fill_(state.get("highest_priority", 1))
        columns = {name: value for name, value in state.items() if isinstance(value, Tensor)}
        for env, length in zip(range(len(self._written)), state["lengths"], strict=True):
            end += length
            self._written[env] = kept = min(length, self._ring)
            slots = self._filled_slots(env)
            self._load_steps(slots, {name: of[end - kept : end] for name, of in columns.items()})
            frames.seek((end - kept) * size)
            for piece in self._pieces(slots):
                pixels = np.frombuffer(bytearray(frames.read(len(piece) * size)), dtype)
                self._frames.write(piece, pixels.reshape(len(piece), *self._frame_shape))

    def _load_steps(self, slots: np.ndarray, saved: dict[str, Tensor]) -> None:
        """One ring's, oldest first. A step that had no priority counts as new."""
        names = [*_COLUMNS, "masks"] if self._mask_count else [*_COLUMNS]
        rows = torch.column_stack([saved[name].float() for name in names]).numpy()
        places = np.arange(len(slots))
        # The oldest steps have lost the earlier frames of their stacks.
        rows[:, _HAS_STEP] *= rows[:, _HISTORY] <= places
        self._table.write(slots, rows)
        is_usable = rows[:, _HAS_STEP] * (places < len(slots) - self._n_step)
        self.priorities.usable.write(slots, is_usable)
        if "priorities" in saved:
            self.priorities.restore(slots, saved["priorities"])
