"""Tasks with a single reward, where random play hardly ever goes."""

from typing import Any

import gymnasium
import numpy as np

Outcome = tuple[np.ndarray, float, bool, bool, dict[str, Any]]


class SparseMountainCar(gymnasium.Wrapper):
    """MountainCar's penalty for each step is itself a reason to explore, so it is left out."""

    def __init__(self) -> None:
        super().__init__(gymnasium.make("MountainCar-v0"))

    def step(self, action: int) -> Outcome:
        observation, _, has_arrived, *rest = self.env.step(action)
        return observation, float(has_arrived), has_arrived, *rest


class Chain(gymnasium.Env):
    """After Osband et al. (2016): a row of places, with little more time than crossing it takes."""

    PLACES, STEPS = 50, 59

    def __init__(self) -> None:
        self.observation_space = gymnasium.spaces.Box(0, 1, (self.PLACES,))
        self.action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self._place, self._steps = 1, 0
        return self._places_passed(), {}

    def step(self, action: int) -> Outcome:
        self._place = max(0, self._place + (1 if action else -1))
        self._steps += 1
        has_arrived = self._place == self.PLACES - 1
        is_late = self._steps == self.STEPS and not has_arrived
        return self._places_passed(), float(has_arrived), has_arrived, is_late, {}

    def _places_passed(self) -> np.ndarray:
        return (np.arange(self.PLACES) <= self._place).astype(np.float32)
