"""What the training loop asks of an agent."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from retro_dqn.agents.policy import Policy
from retro_dqn.records.steps import SavedState, Steps


class Agent(Protocol):
    policy: Policy  # what is evaluated and saved as a model
    updates: int
    warm_at_step: int

    def act(self, obs: np.ndarray, envs: Sequence[int], step: int) -> tuple[np.ndarray, np.ndarray]:
        """Actions for these consecutive envs, and the values [env, action] that a viewer shows."""

    def observe(self, steps: Steps) -> None: ...

    def update(self, step: int) -> None:
        """Take the gradient steps that are due."""

    def take_metrics(self, step: int) -> dict[str, float]:
        """Means over the updates since the last call, and the values of its schedules."""

    def state_dict(self) -> SavedState:
        """With a model's networks under "online" and "target", and any replay under "replay"."""

    def load_state_dict(self, state: SavedState, step: int) -> None: ...
