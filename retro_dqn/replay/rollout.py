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
        columns = [
            ("observation", (dtype, stack_shape)),
            ("action", actions.dtype),
            ("log_prob", np.float32),
            ("value", np.float32),
            ("reward", np.float32),
            ("terminal", bool),
            ("successor", np.int64),
            ("next_frame", (dtype, frame_shape)),
        ]
        self._in_flight = np.zeros(envs, np.dtype(columns, align=True))
        # The batch that fills it may run over.
        self._steps = np.zeros(capacity_steps + envs, self._in_flight.dtype)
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
        steps = self._in_flight[envs]
        steps["reward"], steps["terminal"], steps["next_frame"] = rewards, terminal, frames
        steps["successor"] = -1
        self._steps[slots], earlier = steps, self._latest[envs]
        self._steps["successor"][earlier[earlier >= 0]] = slots[earlier >= 0]
        self._latest[envs] = slots
        self.size += len(envs)

    def __getitem__(self, column: str) -> np.ndarray:
        return self._steps[column][: self.size]

    def next_observations(self, steps: np.ndarray) -> np.ndarray:
        frames = self["next_frame"][steps]
        return np.concatenate([self["observation"][steps, frames.shape[1] :], frames], axis=1)

    def clear(self) -> None:
        self.size = 0
        self._latest[:] = -1
