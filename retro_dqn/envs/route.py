"""A bonus for following a demonstration where rewards are far apart (Aytar et al., 2018).

A discounted value does not reach across such gaps. Where that paper matches pictures by a learned
embedding, this compares the bytes of RAM that respond to input.
"""

from bisect import bisect_right
from dataclasses import dataclass

import numpy as np

_MOST_SKIPPED, _MOST_LOST = 3, 4
_NEAR = 0.75


@dataclass(frozen=True)
class Route:
    """From each of `returns` on, the `waypoints` [waypoint, address] lead to the next reward.

    `strides` [address] are the bytes' usual moves from one waypoint to the next.
    """

    addresses: list[int]
    strides: np.ndarray
    returns: list[float]
    waypoints: list[np.ndarray]
    bonus: float  # for each waypoint


def distances(points: np.ndarray, position: np.ndarray, strides: np.ndarray) -> np.ndarray:
    return (np.abs(points - position) / strides).max(axis=-1)


def without_loops(positions: np.ndarray, strides: np.ndarray) -> np.ndarray:
    """A search's play goes back and forth."""
    kept = positions[:1]
    for position in positions[1:]:
        apart = distances(kept, position, strides)
        if (apart < _NEAR).any():
            kept = kept[: int(np.argmax(apart < _NEAR)) + 1]
        elif apart[-1] >= 1:
            kept = np.vstack([kept, position])
    return kept


class RouteFollower:
    """One episode's place on a route. Going back loses the bonus again, up to a limit."""

    def __init__(self, route: Route, position: np.ndarray, earned: float) -> None:
        self._route, self._stretch, self._reached = route, -1, 0
        self.bonus(position, earned)

    def bonus(self, position: np.ndarray, earned: float) -> float:
        route = self._route
        stretch = max(bisect_right(route.returns, earned + 1e-6) - 1, self._stretch, 0)
        apart = distances(route.waypoints[stretch], position, route.strides)
        if stretch != self._stretch:
            self._stretch, self._reached = stretch, int(apart.argmin())
            return 0.0
        # A fall passes later waypoints too.
        nearest = int(apart[: self._reached + _MOST_SKIPPED + 1].argmin())
        moved = nearest - self._reached if apart[nearest] < _NEAR else 0
        self._reached += moved
        return route.bonus * max(moved, -_MOST_LOST)
