"""The steps that PPO has played since it last learned, in the order in which they arrived."""

import numpy as np

from retro_dqn.records.spaces import ActionSpace, frame_bytes, frame_dtype


class Rollout:
    """Steps are linked within their episodes, so envs need not keep pace with each other."""

    def __init__(
        self,
        capacity_steps: int,
        envs: int,
        frame_shape: tuple[int, ...],
        depth: int,
        actions: ActionSpace,
    ) -> None:
        dtype, stack_shape = frame_dtype(frame_shape), (depth * frame_shape[0], *frame_shape[1:])
        decision = np.dtype(
            [
                ("observation", dtype, stack_shape),
                ("action", actions.dtype),
                ("log_prob", np.float32),
                ("value", np.float32),
            ],
            align=True,
        )
        slots = capacity_steps + envs  # the batch that fills it may run over
        self._in_flight, self._decisions = np.zeros(envs, decision), np.zeros(slots, decision)
        self._frames = np.zeros((slots, *frame_shape), dtype)
        self._rewards, self._terminal = np.zeros(slots, np.float32), np.zeros(slots, bool)
        self._successors = np.zeros(slots, np.int64)
        self._latest = np.full(envs, -1)
        self._capacity, self.size = capacity_steps, 0

    @staticmethod
    def bytes_per_step(frame_shape: tuple[int, ...], depth: int) -> int:
        """With the copy that learning makes."""
        return frame_bytes(frame_shape) * (2 * depth + 1)

    @property
    def is_full(self) -> bool:
        return self.size >= self._capacity

    def decided(self, first_env: int, **parts: np.ndarray) -> None:
        for name, part in parts.items():
            self._in_flight[name][first_env : first_env + len(part)] = part

    def begin_episodes(self, envs: list[int]) -> None:
        self._latest[envs] = -1

    def add(
        self, envs: np.ndarray, rewards: np.ndarray, terminal: np.ndarray, frames: np.ndarray
    ) -> None:
        """What these envs' decisions led to."""
        slots = self.size + np.arange(len(envs))
        self._decisions[slots], self._frames[slots] = self._in_flight[envs], frames
        self._rewards[slots], self._terminal[slots], self._successors[slots] = rewards, terminal, -1
        earlier = self._latest[envs]
        self._successors[earlier[earlier >= 0]] = slots[earlier >= 0]
        self._latest[envs] = slots
        self.size += len(envs)

    def __getitem__(self, column: str) -> np.ndarray:
        """A part of `decided`, or "reward", "terminal" or "successor"."""
        own = {"reward": self._rewards, "terminal": self._terminal, "successor": self._successors}
        return (own[column] if column in own else self._decisions[column])[: self.size]

    def next_observations(self, steps: np.ndarray) -> np.ndarray:
        older = self["observation"][steps, self._frames.shape[1] :]
        return np.concatenate([older, self._frames[steps]], axis=1)

    def clear(self) -> None:
        self.size = 0
        self._latest[:] = -1
