"""Where no reward comes for long, search on from the places that play has passed.

As in Go-Explore (Ecoffet et al., 2021), play goes back to a place that was seldom tried. That can
lie before the last rewards, since those may have led into a dead end. The agent explores from
there, and learns from those steps as from any others.
"""

import math
import random
from collections.abc import Hashable
from typing import NamedTuple

from retro_dqn.envs.games.game import Start

# Play has stalled after this many times the mean wait for a reward or a penalty.
_MEAN_WAITS, _LEAST_WAIT_STEPS = 3, 48
_STEPS_FOR_EACH_TRY, _MOST_STEPS_WITHOUT_A_RECORD = 32, 4_000
_MOST_CELLS = 64  # each holds a snapshot
# Play is past an obstacle after this many records in a row. One success among many failures
# teaches too little, so it then goes back for more.
_RECORDS_TO_PASS, _REPEATS = 6, 4


class Point(NamedTuple):
    """`progress` is the return so far, without any penalty for time."""

    progress: float
    start: Start


TRUE_START = Point(0, Start())


class Frontier:
    def __init__(self, rng: random.Random) -> None:
        self._rng = rng
        # By cell: a progress, and the player's place.
        self._starts: dict[tuple[float, Hashable], Start] = {}
        self._visits: dict[tuple[float, Hashable], int] = {}
        self._steps = self._events = 0
        self.clear()

    def clear(self) -> None:
        self._starts.clear()
        self._visits.clear()
        self._progress, self._waited = 0.0, 0
        self._record = self._obstacle = -math.inf
        self._record_at, self._records_in_a_row, self._repeats_left = self._steps, 0, 0

    def _weights(self) -> list[float]:
        """The furthest cells come first. As they are tried in vain, earlier ones get a turn."""
        levels = sorted({progress for progress, _ in self._starts}, reverse=True)
        depths = {progress: depth for depth, progress in enumerate(levels, 1)}
        return [1 / (depths[cell[0]] * self._visits[cell] ** 2) for cell in self._starts]

    def note(self, place: Hashable, point: Point) -> None:
        cell = point.progress, place
        if cell not in self._starts and len(self._starts) == _MOST_CELLS:
            weights = dict(zip(self._starts, self._weights(), strict=True))
            del self._starts[min(weights, key=weights.__getitem__)]
        self._starts.setdefault(cell, point.start)
        self._visits[cell] = self._visits.get(cell, 0) + 1
        if point.progress > self._record:
            self._record, self._record_at = point.progress, self._steps
            self._records_in_a_row += 1

    def _has_stalled(self, progress: float) -> bool:
        """True once, and then after each try that brings nothing."""
        self._steps, self._waited = self._steps + 1, self._waited + 1
        if progress != self._progress:
            self._progress, self._events, self._waited = progress, self._events + 1, 0
        usual = _MEAN_WAITS * (self._steps - self._waited) / max(self._events, 1)
        overdue = self._waited - math.ceil(max(usual, _LEAST_WAIT_STEPS))
        return overdue >= 0 and overdue % _STEPS_FOR_EACH_TRY == 0

    def after_step(self, progress: float) -> Point | None:
        """Where to go on from, if not from here. In the end, that is the true start."""
        has_stalled = self._has_stalled(progress)
        has_passed = self._records_in_a_row >= _RECORDS_TO_PASS
        if has_passed and self._repeats_left:
            self._repeats_left -= 1
            self._record = self._obstacle
            self._starts = {c: start for c, start in self._starts.items() if c[0] <= self._record}
        elif not (has_stalled and self._starts):
            return None
        elif self._steps - self._record_at > _MOST_STEPS_WITHOUT_A_RECORD:
            self.clear()
            return TRUE_START
        else:
            self._obstacle = self._record
            self._repeats_left = _REPEATS if has_passed else self._repeats_left
        self._records_in_a_row = 0
        if not self._starts:
            return None
        (cell,) = self._rng.choices(list(self._starts), self._weights())
        self._visits[cell] += 1
        self._progress = cell[0]
        return Point(cell[0], self._starts[cell])
