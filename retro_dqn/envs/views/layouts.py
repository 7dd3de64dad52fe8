"""The many layouts of an environment's pictures, as RGB screens."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

_SMALLEST_SIDE, _MOST_PLANES = 32, 16 * 3
_RANGES = ((0, 255), (0, 1), (-1, 1))


@dataclass(frozen=True)
class Layout:
    """`axes` has a letter for each: s(tack), h(eight), w(idth) and c(olour)."""

    axes: str
    shape: tuple[int, ...]
    bounds: tuple[int, int] | None  # None where they do not tell black and white
    is_uint8: bool

    def size(self, axis: str) -> int:
        return self.shape[self.axes.index(axis)] if axis in self.axes else 1

    def screens(self, observation: Any) -> np.ndarray:
        """uint8 [stack, height, width, 3]."""
        array = np.reshape(observation, self.shape)
        if array.dtype != np.uint8 or self.bounds != (0, 255):
            low, high = self.bounds or (0, 255)
            array = ((array.clip(low, high) - low) * (255 / (high - low))).round().astype(np.uint8)
        array = array.transpose([self.axes.index(axis) for axis in "shwc" if axis in self.axes])
        array = array.reshape([self.size(axis) for axis in "shwc"])
        return array.repeat(3 // array.shape[3], axis=3)


def _axes(shape: tuple[int, ...]) -> Iterator[str]:
    """The readings of a shape, the likeliest first."""
    for axes in ("hw", "hwc", "chw", "shw", "hws", "shwc", "schw"):
        if len(axes) == len(shape):
            size = dict(zip(axes, shape, strict=True))
            is_large = min(size["h"], size["w"]) >= _SMALLEST_SIDE
            fewest = min(size["h"], size["w"], _MOST_PLANES)
            if is_large and size.get("c", 1) in (1, 3) and size.get("s", 1) <= fewest:
                yield axes


def layout_of(space: spaces.Space) -> Layout | None:
    """None for what is no picture."""
    if not isinstance(space, spaces.Box) or not (axes := next(_axes(space.shape), None)):
        return None
    is_uint8, ends = space.dtype == np.uint8, (space.low.min(), space.high.max())
    bounds = (0, 255) if is_uint8 else next((r for r in _RANGES if r == ends), None)
    # A plain table of numbers has two sides too.
    return Layout(axes, space.shape, bounds, is_uint8) if bounds or len(axes) > 2 else None


def holds_a_picture(space: spaces.Space) -> bool:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.values() if isinstance(space, spaces.Dict) else space
        return any(map(holds_a_picture, parts))
    return layout_of(space) is not None
