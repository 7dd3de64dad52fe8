"""What a set of episodes came to."""

import math
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from retro_dqn.records.steps import Episode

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


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.fmean(known) if known else None


def win_rate(episodes: Iterable[Episode]) -> float | None:
    return _mean(episode.won for episode in episodes)


def mean_return(episodes: Iterable[Episode]) -> float | None:
    return _mean(episode.raw_return for episode in episodes)


def mean_correction(episodes: Iterable[Episode]) -> float:
    return _mean(episode.correction for episode in episodes) or 0.0


def mean_variables(episodes: Sequence[Episode]) -> dict[str, float]:
    """At their ends."""
    names = {name for episode in episodes for name in episode.variables}
    return {name: _mean(e.variables.get(name) for e in episodes) or 0 for name in sorted(names)}


def rank(episode: Episode, challenge: str | None) -> tuple[float, ...]:
    """The better of two episodes has the higher."""
    is_won, haste, care = bool(episode.won), -(episode.seconds or 0), -(episode.hits or 0)
    if is_won and challenge == "fastest":
        return is_won, haste, care
    return is_won, episode.corrected_return, care, haste if is_won else -haste


@dataclass(frozen=True)
class Score:
    episodes: list[Episode]
    action_counts: dict[str, int]
    max_steps: int | None = field(default=None, kw_only=True)  # the cap that it was played under

    @property
    def returns(self) -> list[float]:
        return [episode.raw_return for episode in self.episodes]

    @property
    def mean_return(self) -> float | None:
        return mean_return(self.episodes)

    @property
    def corrected_returns(self) -> list[float]:
        return [episode.corrected_return for episode in self.episodes]

    @property
    def mean_corrected_return(self) -> float:
        """Of a score with at least one episode."""
        return statistics.fmean(self.corrected_returns)

    @property
    def mean_correction(self) -> float:
        return mean_correction(self.episodes)

    @property
    def win_rate(self) -> float | None:
        return win_rate(self.episodes)

    @property
    def ci95(self) -> tuple[float, float] | None:
        return interval_95(self.returns)

    @property
    def endings(self) -> dict[str, int]:
        return dict(Counter(episode.ending for episode in self.episodes).most_common())

    @property
    def mean_hits(self) -> float | None:
        return _mean(episode.hits for episode in self.episodes)

    @property
    def seconds_to_win(self) -> float | None:
        """The mean over the episodes that were won."""
        return _mean(episode.seconds for episode in self.episodes if episode.won)

    def by_state(self) -> dict[str, "Score"]:
        names = sorted({episode.state for episode in self.episodes if episode.state})
        return {name: Score([e for e in self.episodes if e.state == name], {}) for name in names}

    def _means(self) -> dict[str, Any]:
        names = ("mean_return", "win_rate", "mean_hits", "seconds_to_win")
        return {name: getattr(self, name) for name in names}

    def as_json(self) -> dict[str, Any]:
        rows = self.by_state().items()
        return self._means() | {
            "returns": self.returns,
            "mean_correction": self.mean_correction,
            "lengths": [episode.steps for episode in self.episodes],
            "states": [episode.state for episode in self.episodes],
            "hits_taken": [episode.hits for episode in self.episodes],
            "final_variables": [episode.variables for episode in self.episodes],
            "by_state": {name: {"episodes": len(s.episodes)} | s._means() for name, s in rows},
            "ci95": self.ci95,
            "endings": self.endings,
            "max_steps": self.max_steps,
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
        if self.seconds_to_win is not None:
            text += f" in {self.seconds_to_win:.1f} s"
        if capped := [episode.steps for episode in self.episodes if episode.ending == "step_cap"]:
            # A Gymnasium environment can have a lower cap of its own.
            text += f", {len(capped)} cut off at the cap of {max(capped):,} steps"
        if stalled := self.endings.get("no_progress"):
            text += f", {stalled} cut short in a stall"
            if self.max_steps:
                text += f" and scored as at the cap of {self.max_steps:,} steps"
        if self.mean_correction:
            corrected = self.mean_corrected_return
            text += f"; {corrected:.1f} without counters that wrapped and bars that were reset"
        return text
