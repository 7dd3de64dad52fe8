"""Whether a run's mean return is rising, and when it may reach a mark."""

from collections import deque

import numpy as np

_LEAST_SECONDS, _SHARE_OF_RUN, _FEWEST_POINTS = 60, 1 / 3, 3


class Trend:
    """A straight line through the last third of the run, or its last minute."""

    def __init__(self) -> None:
        self._points: deque[tuple[float, float]] = deque()
        self.per_minute: float | None = None

    def add(self, seconds: float, mean_return: float) -> None:
        points = self._points
        points.append((seconds, mean_return))
        since = seconds - max(_LEAST_SECONDS, _SHARE_OF_RUN * seconds)
        while len(points) > _FEWEST_POINTS and points[0][0] < since:
            points.popleft()
        if len(points) >= _FEWEST_POINTS:
            times, means = (column - column.mean() for column in np.array(points).T)
            self.per_minute = 60 * float(times @ means / max(times @ times, 1e-9))

    def minutes_to(self, mark: float) -> float | None:
        """None while it does not rise."""
        if not self.per_minute or self.per_minute < 0:
            return None
        return max(mark - self._points[-1][1], 0) / self.per_minute
