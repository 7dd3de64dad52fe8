"""Proportional prioritised replay (Schaul et al., 2016)."""

import numpy as np

from retro_dqn.replay.sum_tree import SumTree

_SMALLEST_ERROR, _LARGEST_ERROR = 1e-6, 1e6


class Priorities:
    """A slot that cannot be sampled has none."""

    def __init__(self, slots: int, exponent: float) -> None:
        self.tree = SumTree(slots)
        self.highest = 1.0
        self._exponent = exponent
        self._drawn = np.zeros(0, np.int64)

    def admit(self, slots: np.ndarray) -> None:
        """A new step gets the highest priority so far, so that it is soon seen."""
        self.tree[slots] = self.highest

    def draw(
        self, count: int, importance: float, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Slots, one from each equal part of the total, and their weights, the largest being 1."""
        self._drawn = self.tree.find((np.arange(count) + rng.random(count)) / count)
        priorities = self.tree[self._drawn]
        return self._drawn, ((priorities.min() / priorities) ** importance).astype(np.float32)

    def revise(self, errors: np.ndarray) -> None:
        """For the slots last drawn. The agent reports an error that is no number."""
        errors = np.fmax(np.fmin(errors, _LARGEST_ERROR), _SMALLEST_ERROR)
        self.tree[self._drawn] = priorities = errors**self._exponent
        self.highest = max(self.highest, float(priorities.max()))
