"""How far a run has come."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field

from retro_dqn.config.schema import Limits
from retro_dqn.records import scores
from retro_dqn.records.steps import Episode, SavedState
from retro_dqn.training.trend import Trend

RECENT_EPISODES = 100
_SAVED_COUNTS = ("steps", "frames", "episodes", "evaluated_at")


@dataclass
class Progress:
    """Its `seconds` are those of training alone, without start-up and evaluations."""

    limits: Limits
    steps: int = 0
    frames: int = 0
    episodes: int = 0
    recent: deque[Episode] = field(default_factory=lambda: deque(maxlen=RECENT_EPISODES))
    # The time and step from which speed is measured: the end of warm-up, once it is over.
    pace_from: tuple[float, int] = (0.0, 0)
    # The run's age when its limit in minutes began to count.
    limit_from_seconds: float = 0.0
    evaluated_at: int = 0
    random_return: float | None = None
    model_return: float | None = None  # of the best weights, once they have met `stop_at`
    trend: Trend = field(default_factory=Trend)
    _seconds_before: float = 0.0
    _running_since: float | None = None  # by time.monotonic

    def state_dict(self) -> SavedState:
        counts = {name: getattr(self, name) for name in _SAVED_COUNTS}
        return counts | {
            "seconds": self.seconds,
            "limit_from_seconds": self.limit_from_seconds,
            "model_return": self.model_return,
            "recent": [asdict(episode) for episode in self.recent],
        }

    def load_state_dict(self, state: SavedState, has_new_limits: bool) -> None:
        for name in _SAVED_COUNTS:
            setattr(self, name, int(state[name]))
        self.recent.extend(Episode(**episode) for episode in state["recent"])
        self.model_return = state["model_return"]
        self._seconds_before = state["seconds"]
        self.limit_from_seconds = state["seconds" if has_new_limits else "limit_from_seconds"]

    @property
    def seconds(self) -> float:
        since = self._running_since
        return self._seconds_before + (0 if since is None else time.monotonic() - since)

    @contextmanager
    def clock(self, runs: bool) -> Iterator[None]:
        """Run or stop the clock for a while."""
        ran = self._running_since is not None
        self._set_clock(runs)
        try:
            yield
        finally:
            self._set_clock(ran)

    def _set_clock(self, runs: bool) -> None:
        self._seconds_before = self.seconds
        self._running_since = time.monotonic() if runs else None

    @property
    def mean_return(self) -> float | None:
        return scores.mean_return(self.recent)

    @property
    def win_rate(self) -> float | None:
        return scores.win_rate(self.recent)

    @property
    def steps_per_second(self) -> float:
        seconds, steps = self.pace_from
        return (self.steps - steps) / max(self.seconds - seconds, 1e-9)

    def measure_pace_from_here(self) -> None:
        self.pace_from = (self.seconds, self.steps)

    @property
    def _seconds_to_the_limit(self) -> float | None:
        minutes = self.limits.minutes
        return minutes and 60 * minutes - (self.seconds - self.limit_from_seconds)

    def steps_left(self, in_flight: int) -> int | None:
        return self.limits.steps and self.limits.steps - self.steps - in_flight

    def limit_reached(self) -> str | None:
        limits = self.limits
        if limits.steps and self.steps >= limits.steps:
            return "steps"
        if limits.episodes and self.episodes >= limits.episodes:
            return "episodes"
        if (left := self._seconds_to_the_limit) is not None and left <= 0:
            return "minutes"
        return "stop_at" if self.meets_stop_at(self.model_return) else None

    def meets_stop_at(self, mean_return: float | None) -> bool:
        mark = self.limits.stop_at
        return mark is not None and mean_return is not None and mean_return >= mark

    @property
    def nears_stop_at(self) -> bool:
        """Training explores, so its episodes only say that an evaluation is worth its time."""
        is_full = self.limits.stop_at is not None and len(self.recent) == RECENT_EPISODES
        return is_full and self.meets_stop_at(self.mean_return)

    @property
    def seconds_left(self) -> float | None:
        """Until the nearest limit, at the present pace."""
        limits, pace = self.limits, self.steps_per_second
        estimates = [] if (left := self._seconds_to_the_limit) is None else [left]
        if limits.steps and pace:
            estimates.append((limits.steps - self.steps) / pace)
        if limits.episodes and pace and self.recent:
            length = sum(episode.steps for episode in self.recent) / len(self.recent)
            estimates.append((limits.episodes - self.episodes) * length / pace)
        return max(min(estimates), 0) if estimates else None
