"""What a vector env asks of whatever runs its envs."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from retro_dqn.workers.process import WorkerLost


class Backend(ABC):
    """Runs RowEnvs. An env takes no other call between `send` and `wait`."""

    rows: np.ndarray

    def send(self, envs: Sequence[int]) -> None:
        """Begin a step."""
        for env in envs:
            self.submit(env, "step")

    def wait(self, envs: Sequence[int]) -> dict[int, WorkerLost]:
        """Finish what these envs were sent, and return those that were lost in it."""
        lost = {}
        for env in envs:
            try:
                self.result(env)
            except WorkerLost as error:
                lost[env] = error
        return lost

    @abstractmethod
    def submit(self, env: int, method: str, *args: Any) -> None:
        """Begin a call of a RowEnv's method."""

    @abstractmethod
    def result(self, env: int) -> Any: ...

    @abstractmethod
    def replace(self, env: int) -> None:
        """Make the env anew. It then needs a reset."""

    @abstractmethod
    def close(self) -> None: ...
