"""Whether a score beats the best so far, or a baseline. All go by corrected returns."""

import math
import statistics
from collections.abc import Sequence
from typing import Literal

from retro_dqn.records.scores import Score, interval_95
from retro_dqn.records.steps import Episode

Standing = Literal["better", "unclear", "worse"]
STANDING_WORDS = {
    "better": "better than",
    "unclear": "not clearly better than",
    "worse": "worse than",
}

_WINS_A_LOSS_COSTS = 2


def standing(score: Score, baseline: Score) -> Standing:
    """By the 95% intervals of the two means. Those of a few games are wide, so it is also enough
    that every game of one side beats every game of the other.
    """
    ours, theirs = score.corrected_returns, baseline.corrected_returns
    if len(ours) == len(theirs) == 1:
        return "unclear"
    lead = score.mean_corrected_return - baseline.mean_corrected_return
    intervals = filter(None, map(interval_95, (ours, theirs)))
    margin = math.hypot(*((high - low) / 2 for low, high in intervals))
    if lead > margin or min(ours) > max(theirs):
        return "better"
    if lead < -margin or max(ours) < min(theirs):
        return "worse"
    return "unclear"


def _time_spent(episodes: Sequence[Episode], slowest: float) -> float:
    return sum(e.seconds or 0 if e.won else _WINS_A_LOSS_COSTS * slowest for e in episodes)


def beats(score: Score, best: Score, challenge: str | None = None) -> bool:
    """On the seeds that both played. A tie goes to the longer-trained weights."""
    shared = min(len(score.episodes), len(best.episodes))
    played = score.episodes[:shared], best.episodes[:shared]
    wins = [episode.seconds or 0 for episodes in played for episode in episodes if episode.won]
    if challenge == "fastest" and wins:
        return _time_spent(played[0], max(wins)) <= _time_spent(played[1], max(wins))
    ours, theirs = score.corrected_returns[:shared], best.corrected_returns[:shared]
    return statistics.fmean(ours) >= statistics.fmean(theirs)
