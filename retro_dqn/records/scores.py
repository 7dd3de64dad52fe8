"""What a set of episodes came to."""

import math
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from retro_dqn.records.steps import TRUNCATIONS, Episode

_T_975 = (12.706, 4.303, 3.182, 2.776)


def _t_quantile(freedom: int) -> float:
    """Student's t at 97.5%; past the table, a series that is within 0.01."""
    if freedom <= len(_T_975):
        return _T_975[freedom - 1]
    return 1.96 + 2.372 / freedom + 2.823 / freedom**2 + 2.556 / freedom**3


def interval_95(values: Sequence[float]) -> tuple[float, float] | None:
    """The ends of the mean's 95% confidence interval."""
    count = len(values)
    if count < 2:
        return None
    mean = statistics.fmean(values)
    margin = _t_quantile(count - 1) * statistics.stdev(values) / math.sqrt(count)
    return mean - margin, mean + margin


def win_rate(episodes: Iterable[Episode]) -> float | None:
    wins = [episode.won for episode in episodes if episode.won is not None]
    return statistics.fmean(wins) if wins else None


def mean_return(episodes: Iterable[Episode]) -> float | None:
    returns = [episode.raw_return for episode in episodes]
    return statistics.fmean(returns) if returns else None


@dataclass(frozen=True)
class Score:
    episodes: list[Episode]
    action_counts: dict[str, int]

    @property
    def returns(self) -> list[float]:
        return [episode.raw_return for episode in self.episodes]

    @property
    def mean_return(self) -> float | None:
        return mean_return(self.episodes)

    @property
    def win_rate(self) -> float | None:
        return win_rate(self.episodes)

    @property
    def ci95(self) -> tuple[float, float] | None:
        return interval_95(self.returns)

    @property
    def endings(self) -> dict[str, int]:
        return dict(Counter(episode.ending for episode in self.episodes).most_common())

    def as_json(self) -> dict[str, Any]:
        return {
            "returns": self.returns,
            "lengths": [episode.steps for episode in self.episodes],
            "mean_return": self.mean_return,
            "ci95": self.ci95,
            "win_rate": self.win_rate,
            "endings": self.endings,
            "action_counts": self.action_counts,
        }

    def __str__(self) -> str:
        count = len(self.episodes)
        if not count:
            return "no episode was finished"
        text = f"mean return {self.mean_return:.1f}"
        if self.ci95:
            text += f" (95% interval {self.ci95[0]:.1f} to {self.ci95[1]:.1f})"
        text += f" over {count} episode{'s' * (count != 1)}"
        if self.win_rate is not None:
            text += f", {self.win_rate:.0%} won"
        if capped := sum(episode.ending in TRUNCATIONS for episode in self.episodes):
            text += f", {capped} cut off by the step or no-progress cap"
        if late := self.endings.get("time_limit"):
            text += f", {late} cut off by the run's time limit"
        return text
