"""A run's result in a sentence."""

import math
from typing import Literal

import numpy as np

from retro_dqn.records.scores import Score
from retro_dqn.records.steps import TRUNCATIONS
from retro_dqn.report.baselines import Baseline
from retro_dqn.report.findings import Findings
from retro_dqn.runs.history import History

_FEWEST_EPISODES = 5
_TRENDS = {
    "rising": "and its training return is still rising",
    "falling": "and its training return is falling",
    "flat": "and its training return is no longer clearly rising",
    None: "and too few episodes have ended to tell whether it is still rising",
}


def trend(history: History) -> Literal["rising", "falling", "flat"] | None:
    """The last quarter of the steps against the one before, by two standard errors."""
    quarters = np.ceil(4 * history.steps / history.steps.max(initial=1))
    before, last = (history.returns[quarters == quarter] for quarter in (3, 4))
    if min(len(before), len(last)) < _FEWEST_EPISODES:
        return None
    error = math.sqrt(before.var(ddof=1) / len(before) + last.var(ddof=1) / len(last))
    gain = last.mean() - before.mean()
    return "flat" if abs(gain) <= 2 * error + 1e-9 else "rising" if gain > 0 else "falling"


def wilson_interval(share: float, count: int) -> tuple[float, float]:
    """At 95%. Unlike the usual interval, it has a width when every episode is won."""
    z2 = 1.96**2 / count
    middle, margin = share + z2 / 2, math.sqrt(z2 * share * (1 - share) + z2**2 / 4)
    return max((middle - margin) / (1 + z2), 0), min((middle + margin) / (1 + z2), 1)


def return_text(score: Score) -> str:
    return f"{score.mean_return:,.1f}" + (
        " ({:,.1f} to {:,.1f})".format(*score.ci95) if score.ci95 else ""
    )


def wins_text(score: Score) -> str:
    if (share := score.win_rate) is None:
        return ""
    return "{:.0%} ({:.0%} to {:.0%})".format(share, *wilson_interval(share, len(score.episodes)))


def _against(baseline: Baseline) -> str:
    if so_far := baseline.unfinished:
        return f"{so_far.raw_return:,.1f} in the first {so_far.steps:,} steps of {baseline.name}"
    return f"{return_text(baseline.score)} for {baseline.name}"


def verdict(findings: Findings) -> str:
    score, text = findings.score, "The model has finished no game yet"
    if score:
        count = len(score.episodes)
        text = f"Over {count} game{'s' * (count != 1)} the model scores {return_text(score)}"
        text += f" and wins {wins}" if (wins := wins_text(score)) else ""
        if cut := sum(episode.ending in TRUNCATIONS for episode in score.episodes):
            text += f", with {cut} cut off as stuck or too long"
    if findings.baselines:
        text += f", against {' and '.join(map(_against, findings.baselines))}"
    return f"{text}, {_TRENDS[trend(findings.history)]}."
