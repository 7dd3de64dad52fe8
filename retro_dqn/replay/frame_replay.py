"""Replay that stores each frame once, and builds stacks and n-step returns when sampled.

Each env writes a ring of its own. A slot holds a frame and the step taken from it. An
episode's final frame has a slot with no step, which is what a truncation bootstraps from.

All that sampling reads lies on the frames' device, and it reads nothing back, so a CUDA graph can
hold it. The host only counts what it has written.
"""

import math
from collections.abc import Iterable, Sequence
from typing import IO, Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from retro_dqn.records.spaces import frame_bytes, frame_dtype, is_vector
from retro_dqn.records.steps import SavedState
from retro_dqn.replay.frame_stores import DeviceFrames, HostFrames
from retro_dqn.replay.priorities import Priorities
from retro_dqn.system.transfer import in_one_copy, to_device

_CPU = torch.device("cpu")
# Frames are saved and loaded in pieces, so that there is never a second copy of them.
_PIECE_BYTES = 1 << 20
# A slot's step, as a checkpoint names and types each part.
_COLUMNS = {
    "has_step": torch.bool,
    "actions": torch.uint8,
    "rewards": torch.float32,
    "terminal": torch.bool,
}
_HAS_STEP, _ACTION, _REWARD, _TERMINAL = range(len(_COLUMNS))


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
        self._steps = torch.zeros(slots, len(_COLUMNS), device=device)
        # Earlier frames of the episode, up to depth - 1.
        self._history = torch.zeros(slots, dtype=torch.uint8, device=device)
        self._mask_count = heads if heads > 1 else 0
        self._masks = torch.zeros(slots, heads, device=device).bool() if heads > 1 else None
        self._latest = torch.zeros(envs, depth, dtype=torch.int64, device=device)
        by_action = discount ** (np.ones(256) if durations is None else durations)
        self._discounts = torch.tensor(by_action, dtype=torch.float32, device=device)
        self._ahead = torch.arange(n_step, device=device)
        self._back = torch.arange(depth - 1, -1, -1, device=device)
        # For each env: its frames, its episode's steps, and those since `terminate_earlier`.
        self._written, self._episode_steps, self._open_steps = np.zeros((3, envs), np.int64)
        self._can_sample = False

    @staticmethod
    def bytes_per_step(frame_shape: tuple[int, ...]) -> int:
        return frame_bytes(frame_shape) + 21

    def _slots(self, envs: Any, positions: Any) -> Any:
        """Of arrays or of tensors."""
        return envs * self._ring + positions % self._ring

    def _append(self, envs: np.ndarray, frames: np.ndarray, steps: np.ndarray) -> None:
        """A frame for each env, and the step [env, column] that led to it, in one copy."""
        depth, newest = self._depth, self._written[envs, None]
        history = np.minimum(self._episode_steps[envs, None], depth - 1)
        stack = newest - np.minimum(np.arange(depth - 1, -1, -1), history)
        positions = np.hstack([newest - 1, newest - self._n_step, newest + np.arange(depth), stack])
        numbers = np.hstack([envs[:, None], history, self._slots(envs[:, None], positions)])
        frames = np.asarray(frames, frame_dtype(self._frame_shape))
        where, taken, seen = in_one_copy([numbers, steps.astype(np.float32), frames], self.device)
        rows, earlier, previous, ready, slots = where[:, :5].unbind(dim=1)
        overwritten, self._latest[rows] = where[:, 4:].chunk(2, dim=1)
        self._frames.write(slots, seen)
        self._history[slots] = earlier.byte()
        self._steps[previous] = taken[:, : len(_COLUMNS)]
        self._steps.index_fill_(0, slots, 0)
        if self._masks is not None:
            self._masks[previous] = taken[:, len(_COLUMNS) :].bool()
        # The oldest steps lose their stacks, and an earlier one now has its n steps after it.
        self.priorities.values.index_fill_(0, overwritten.flatten(), 0)
        self.priorities.admit(ready, self._steps[ready, _HAS_STEP])
        self._written[envs] += 1

    def begin_episode(
        self, env: int, frame: np.ndarray, earlier: Iterable[np.ndarray] = ()
    ) -> None:
        """From mid-game, the `earlier` frames of its stack take slots with no step."""
        no_step, self._open_steps[env] = np.zeros((1, len(_COLUMNS) + self._mask_count)), 0
        for history, each in enumerate([*earlier, frame]):
            self._episode_steps[env] = history
            self._append(np.array([env]), each[None], no_step)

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
        masks = self._rng.random((len(envs), self._mask_count)) < self._mask_prob
        self._episode_steps[envs] += 1
        self._open_steps[envs] += 1
        steps = np.column_stack([np.ones(len(envs)), actions, rewards, terminal, masks])
        self._append(envs, frames, steps)

    def terminate_earlier(self, env: int, steps: int) -> None:
        """Make terminal the step this many before the env's last, as far back as the last call.

        It stays within the episode. The later steps give it their rewards, and are never sampled.
        """
        room = self._ring - self._depth - 1
        count, self._open_steps[env] = min(steps + 1, self._open_steps[env], room), 0
        slots = to_device(
            self._slots(env, self._written[env] - 1 + np.arange(-count, 0)), self.device
        )
        last, dropped, end = slots[:1], slots[1:], self._steps[slots[:1]]
        end[:, _REWARD] = self._steps[slots, _REWARD].sum()
        end[:, _TERMINAL].fill_(1)
        self._steps[last] = end
        self._steps.index_fill_(0, dropped, 0)
        self.priorities.values.index_fill_(0, dropped, 0)

    def exclude(self, env: int, positions: Sequence[int]) -> None:
        """Never draw the steps from these frames, counted from the env's first.

        Each must already have its n steps after it, or those would admit it again.
        """
        slots = to_device(self._slots(env, np.array(positions, np.int64)), self.device)
        self.priorities.values.index_fill_(0, slots, 0)

    def latest_slots(self, envs: Sequence[int]) -> Tensor:
        """Of these consecutive envs' current observations, for `stack`."""
        return self._latest[envs[0] : envs[-1] + 1]

    def stack(self, slots: Tensor) -> Tensor:
        return self._frames.stack(slots)

    @property
    def can_sample(self) -> bool:
        """It waits for the device only until it has once been true."""
        self._can_sample = self._can_sample or bool(self.priorities.values.any())
        return self._can_sample

    def fractions(self, count: int) -> np.ndarray:
        """For `batch_at`: one from each equal part of the replay."""
        return (np.arange(count) + self._rng.random(count)) / count

    def sample(self, count: int, importance: float = 1.0) -> Batch:
        return self.batch_at(to_device(self.fractions(count), self.device), importance)

    def batch_at(self, fractions: Tensor, importance: Tensor | float = 1.0) -> Batch:
        """`importance`, from 0 to 1, is how far the weights undo the priorities."""
        slots, weights = self.priorities.draw(fractions, importance)
        envs, positions = slots[:, None] // self._ring, slots[:, None]
        steps = self._steps[self._slots(envs, positions + self._ahead)]
        has_step, actions, rewards, terminal = steps.unbind(dim=2)
        actions, goes_on = actions.long(), 1 - terminal
        has_step[:, 1:] *= goes_on[:, :-1]
        counted = has_step.cumprod(dim=1)
        powers = (self._discounts[actions] * goes_on * counted + (1 - counted)).cumprod(dim=1)
        rewards = rewards * counted
        returns = rewards[:, 0] + (rewards[:, 1:] * powers[:, :-1]).sum(dim=1)

        newest = torch.stack([positions, positions + counted.sum(dim=1, keepdim=True).long()])
        back = self._back.minimum(self._history[self._slots(envs, newest)])
        stacks = self.stack(self._slots(envs, newest - back).view(-1, self._depth))
        weights = weights[:, None] if self._masks is None else weights[:, None] * self._masks[slots]
        rest = actions[:, 0], returns, powers[:, -1], weights
        # A GPU runs its work in order, but the host would read a copy before it had arrived.
        may_go_on = self._learner.type == "cuda"
        return Batch(
            stacks.unflatten(0, (2, -1)),
            *(part.contiguous().to(self._learner, non_blocking=may_go_on) for part in rest),
        )

    def _filled_slots(self, env: int) -> Tensor:
        """Oldest first."""
        written = int(self._written[env])
        return self._slots(env, torch.arange(max(written - self._ring, 0), written).to(self.device))

    def _pieces(self, slots: Tensor) -> tuple[Tensor, ...]:
        size = max(_PIECE_BYTES // frame_bytes(self._frame_shape), 1)
        return slots.split(size) if len(slots) else ()

    def state_dict(self) -> SavedState:
        """Its "frames" come in pieces, as they are read. Loading takes them as a file."""
        rings = [self._filled_slots(env) for env in range(len(self._written))]
        slots = torch.cat(rings)
        state: SavedState = {
            "lengths": [len(ring) for ring in rings],
            "random": self._rng.bit_generator.state,
            "frames": (
                self._frames.read(piece).reshape(-1).view(np.uint8) for piece in self._pieces(slots)
            ),
            "history": self._history[slots].cpu(),
        }
        for column, (name, dtype) in enumerate(_COLUMNS.items()):
            state[name] = self._steps[slots, column].to(_CPU, dtype)
        if self._masks is not None:
            state["masks"] = self._masks[slots].cpu()
        if self.priorities.exponent is not None:
            state["priorities"] = self.priorities.values[slots].cpu()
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
        for env, length in zip(range(len(self._written)), state["lengths"], strict=True):
            end += length
            self._written[env] = kept = min(length, self._ring)
            slots = self._filled_slots(env)
            columns = {name: value for name, value in state.items() if isinstance(value, Tensor)}
            self._load_steps(
                slots, {k: v[end - kept : end].to(self.device) for k, v in columns.items()}
            )
            frames.seek((end - kept) * size)
            for piece in self._pieces(slots):
                pixels = np.frombuffer(bytearray(frames.read(len(piece) * size)), dtype)
                pixels = pixels.reshape(len(piece), *self._frame_shape)
                self._frames.write(piece, to_device(pixels, self.device))

    def _load_steps(self, slots: Tensor, saved: dict[str, Tensor]) -> None:
        """One ring's, oldest first. A step that had no priority counts as new."""
        places = torch.arange(len(slots), device=self.device)
        steps = torch.stack([saved[name].float() for name in _COLUMNS], dim=1)
        # The oldest steps have lost the earlier frames of their stacks.
        steps[:, _HAS_STEP] *= saved["history"] <= places
        self._steps[slots], self._history[slots] = steps, saved["history"]
        if self._masks is not None:
            self._masks[slots] = saved["masks"]
        own = saved.get("priorities", 0 * places).float()
        is_usable = steps[:, _HAS_STEP] * (places < len(slots) - self._n_step)
        self.priorities.values[slots] = own.where(own > 0, self.priorities.highest) * is_usable
