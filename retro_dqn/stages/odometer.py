"""Where the player is in a room, followed from the numbers in RAM that move with it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from retro_dqn.experiments import screens
from retro_dqn.experiments.numbers import Place
from retro_dqn.experiments.tracer import Tracer

LOOK_FRAMES = 8  # between two readings
_LEAP_PIXELS = 72  # no player goes so far between two readings
_RESPAWN_PIXELS = 40  # nor this far as it is hit
_FEWEST_COLUMNS = 16
_FLIP_SHARE = 0.15  # of the pixels; less is a player that wraps around one screen


@dataclass(frozen=True)
class Gauge:
    """A number that moves by 1 for each `pixels` along an axis, which is 0 across and 1 down.

    One that `wraps` is a place in the level, and any other is a place on the screen. A witness
    adds nothing to the position. It shows the leaps that a byte of pixels is too short for.
    """

    place: Place
    axis: int
    pixels: float
    wraps: bool
    is_a_witness: bool = False


def moved(gauges: Sequence[Gauge], before: Sequence[int], after: Sequence[int]) -> list[float]:
    """In pixels, for each gauge."""
    pixels = []
    for gauge, old, new in zip(gauges, before, after, strict=True):
        values = gauge.place.type.capacity
        if gauge.is_a_witness:  # a count of columns may wrap at any power of two
            values = max(1 << max(old, new).bit_length(), _FEWEST_COLUMNS)
        half = values // 2
        step = (new - old + half) % (2 * half) - half if gauge.wraps else new - old
        pixels.append(step * gauge.pixels)
    return pixels


def shifted(
    gauges: Sequence[Gauge], position: tuple[float, float], pixels: Sequence[float]
) -> tuple[float, float]:
    point = [*position]
    for gauge, step in zip(gauges, pixels, strict=True):
        if not gauge.is_a_witness:
            point[gauge.axis] += step
    return point[0], point[1]


class Odometer:
    """It begins where the tracer stands, at this small `screen`.

    After a cut, `position` may be of no room.
    """

    def __init__(
        self,
        tracer: Tracer,
        gauges: Sequence[Gauge],
        position: tuple[float, float],
        screen: np.ndarray,
    ) -> None:
        self._tracer, self._gauges, self.position = tracer, gauges, position
        self.values, self._screen = self._read(), screen
        self.has_cut = False

    def _read(self) -> tuple[int, ...]:
        return tuple(self._tracer.read(gauge.place) for gauge in self._gauges)

    def heights(self) -> list[int]:
        """The numbers that move as the player goes up or down, as they are now."""
        return [self._tracer.read(gauge.place) for gauge in self._gauges if gauge.axis == 1]

    def look(self, has_life_changed: bool) -> None:
        values, screen = self._read(), self._tracer.small_screen()
        pixels = moved(self._gauges, self.values, values)
        limit = _RESPAWN_PIXELS if has_life_changed else _LEAP_PIXELS
        leaps = [g for g, p in zip(self._gauges, pixels, strict=True) if abs(p) > limit]
        if screens.is_blank(screen) or any(gauge.wraps or has_life_changed for gauge in leaps):
            self.has_cut = True
        elif leaps:
            self.has_cut |= screens.changed_share(self._screen, screen) > _FLIP_SHARE
        self.position = shifted(self._gauges, self.position, pixels)
        self.values, self._screen = values, screen
