"""What an agent sees and does.

A frame is a picture, uint8 [channel, height, width], or a vector, float32 [feature].
"""

import math
import random
from dataclasses import dataclass

import numpy as np

# The number of a choice, or float32 [dimension] for continuous control.
Action = int | np.ndarray


def is_vector(shape: tuple[int, ...]) -> bool:
    return len(shape) == 1


def frame_dtype(shape: tuple[int, ...]) -> np.dtype:
    return np.dtype(np.float32 if is_vector(shape) else np.uint8)


def frame_bytes(shape: tuple[int, ...]) -> int:
    return math.prod(shape) * frame_dtype(shape).itemsize


@dataclass(frozen=True)
class ActionSpace:
    """Named choices or, with `bounds`, named dimensions that each take any value within them."""

    names: list[str]
    bounds: list[tuple[float, float]] | None = None

    @property
    def choices(self) -> list[str]:
        return [] if self.bounds else self.names

    @property
    def dtype(self) -> np.dtype:
        """Of one action."""
        return np.dtype((np.float32, (len(self.names),)) if self.bounds else np.int64)

    def from_unit(self, units: np.ndarray) -> np.ndarray:
        """[..., dimension], where -1 and 1 are the bounds."""
        low, high = np.array(self.bounds, np.float32).T
        return (low + (high - low) * (units + 1) / 2).astype(np.float32).clip(low, high)

    def sample(self, rng: random.Random) -> Action:
        if self.bounds:
            return np.array([rng.uniform(*ends) for ends in self.bounds], np.float32)
        return rng.randrange(len(self.names))

    def unbatch(self, actions: np.ndarray) -> list[Action]:
        """A batch's rows, as single actions."""
        return list(actions) if self.bounds else actions.tolist()
