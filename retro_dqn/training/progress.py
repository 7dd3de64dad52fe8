"""How far a run has come."""

import math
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
# A limit in minutes is kept to 3%: one for evaluations, one for the last save, and one to exit.
_SPARE_SHARE = 0.01
# The report that follows a run takes this share of the run's time, within these bounds.
_REPORT_SHARE, _LEAST_REPORT_SECONDS, MOST_REPORT_SECONDS = 0.06, 1, 16
_SHORTEST_CUT_SECONDS = 10  # starting up can outlast a smaller limit


def report_seconds(run_seconds: float) -> float:
    return min(max(_REPORT_SHARE * run_seconds, _LEAST_REPORT_SECONDS), MOST_REPORT_SECONDS)


@dataclass
class Progress:
    limits: Limits
    started: float
    has_a_report: bool = False
    steps: int = 0
    frames: int = 0
    episodes: int = 0
    recent: deque[Episode] = field(default_factory=lambda: deque(maxlen=RECENT_EPISODES))
    # The time and step from which speed is measured: the end of warm-up, once it is over.
    pace_from: tuple[float, int] = (0.0, 0)
    # The run's age when its limit in minutes began to count.
    limit_from_seconds: float = 0.0
    evaluated_at: int = 0
    seconds_to_save: float = 0.0
    random_return: float | None = None
    model_return: float | None = None  # of the best weights, once they have met `stop_at`
    trend: Trend = field(default_factory=Trend)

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
        self.started -= state["seconds"]
        self.limit_from_seconds = state["seconds" if has_new_limits else "limit_from_seconds"]

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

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

    @contextmanager
    def outside_the_pace(self) -> Iterator[None]:
        began = self.seconds
        yield
        self.pace_from = (self.pace_from[0] + self.seconds - began, self.pace_from[1])

    @property
    def _seconds_allowed(self) -> float:
        """By the limit in minutes, less what a slow last save and the report will take."""
        if not self.limits.minutes:
            return math.inf
        seconds = self.limits.minutes * 60
        if self.has_a_report and seconds > _SHORTEST_CUT_SECONDS:
            seconds -= report_seconds(seconds)
        return seconds - max(self.seconds_to_save - _SPARE_SHARE * seconds, 0)

    @property
    def deadline(self) -> float:
        """When evaluations must be over, by time.monotonic."""
        seconds = max(self._seconds_allowed * (1 + _SPARE_SHARE), _SHORTEST_CUT_SECONDS)
        return self.started + self.limit_from_seconds + seconds

    def steps_left(self, in_flight: int) -> int | None:
        return self.limits.steps and self.limits.steps - self.steps - in_flight

    def limit_reached(self) -> str | None:
        limits = self.limits
        if limits.steps and self.steps >= limits.steps:
            return "steps"
        if limits.episodes and self.episodes >= limits.episodes:
            return "episodes"
        if self.seconds - self.limit_from_seconds >= self._seconds_allowed:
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
        estimates = (
            [self._seconds_allowed + self.limit_from_seconds - self.seconds]
            if limits.minutes
            else []
        )
        if limits.steps and pace:
            estimates.append((limits.steps - self.steps) / pace)
        if limits.episodes and pace and self.recent:
            length = sum(episode.steps for episode in self.recent) / len(self.recent)
            estimates.append((limits.episodes - self.episodes) * length / pace)
        return max(min(estimates), 0) if estimates else None
