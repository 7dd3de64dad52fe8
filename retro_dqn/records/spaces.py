"""What an agent sees and does.

A frame is a picture, uint8 [channel, height, width], or a vector, float32 [feature].
A picture that comes with variables holds their float32 bytes in further rows of each channel, so
that stacks, replay and shared memory need only one array.
"""

import math
import random
from dataclasses import dataclass
from typing import Any

import numpy as np

# The number of a choice, or float32 [dimension] for continuous control.
Action = int | np.ndarray
# Of a movie's step whose buttons no action comes near.
NO_ACTION = -1


def is_vector(shape: tuple[int, ...]) -> bool:
    return len(shape) == 1


def frame_dtype(shape: tuple[int, ...]) -> np.dtype:
    return np.dtype(np.float32 if is_vector(shape) else np.uint8)


def frame_bytes(shape: tuple[int, ...]) -> int:
    return math.prod(shape) * frame_dtype(shape).itemsize


def variable_rows(variables: int, width: int) -> int:
    return math.ceil(4 * variables / width)


def pixel_shape(shape: tuple[int, ...], variables: int) -> tuple[int, ...]:
    return (
        (shape[0], shape[1] - variable_rows(variables, shape[2]), shape[2]) if variables else shape
    )


def pack(pixels: np.ndarray, values: Any, variables: int) -> np.ndarray:
    """[..., channel, height, width] and [..., depth * variable], as one array."""
    *batch, channels, _, width = pixels.shape
    by_frame = np.array(values, np.float32).reshape(*batch, -1, variables).view(np.uint8)
    rows = np.zeros((*batch, channels, variable_rows(variables, width) * width), np.uint8)
    rows[..., : 4 * variables] = by_frame.repeat(channels // by_frame.shape[-2], axis=-2)
    return np.concatenate([pixels, rows.reshape(*batch, channels, -1, width)], axis=-2)


def unpack(packed: np.ndarray, variables: int, depth: int = 1) -> Any:
    """As users see it: with variables, a mapping of "pixels" and "variables"."""
    if not variables:
        return packed
    *batch, channels, height, width = packed.shape
    height -= variable_rows(variables, width)
    rows = packed[..., :: channels // depth, height:, :].reshape(*batch, depth, -1)
    values = rows[..., : 4 * variables].copy().view(np.float32).reshape(*batch, -1)
    return {"pixels": packed[..., :height, :].copy(), "variables": values}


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
