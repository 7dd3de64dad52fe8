"""Piecewise-linear schedules over steps."""

from collections.abc import Sequence
from itertools import pairwise


def value_at(schedule: Sequence[tuple[int, float]], step: int) -> float:
    """A line through (step, value) points, which is constant beyond its ends."""
    if step <= schedule[0][0]:
        return schedule[0][1]
    for (start, first), (end, last) in pairwise(schedule):
        if step < end:
            return first + (last - first) * (step - start) / (end - start)
    return schedule[-1][1]
