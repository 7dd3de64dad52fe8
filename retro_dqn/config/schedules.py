"""Piecewise-linear schedules over steps."""

from collections.abc import Sequence
from itertools import pairwise

Schedule = float | Sequence[tuple[int, float]]


def value_at(schedule: Schedule, step: int) -> float:
    """A constant, or a line through (step, value) points that is level beyond its ends."""
    if isinstance(schedule, int | float):
        return schedule
    if step <= schedule[0][0]:
        return schedule[0][1]
    for (start, first), (end, last) in pairwise(schedule):
        if step < end:
            return first + (last - first) * (step - start) / (end - start)
    return schedule[-1][1]
