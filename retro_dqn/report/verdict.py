"""A run's result in words."""

import math
from typing import Literal

import numpy as np

from retro_dqn.records.scores import Score
from retro_dqn.records.steps import TRUNCATIONS
from retro_dqn.report.baselines import Baseline
from retro_dqn.report.findings import Findings
from retro_dqn.runs.history import SMOOTHED_OVER_EPISODES, History
from retro_dqn.training.comparison import STANDING_WORDS

_FEWEST_EPISODES = 5
_TRENDS = {
    "rising": "Their return is still rising.",
    "falling": "Their return is falling.",
    "flat": "Their return is no longer clearly rising.",
    None: "Too few have ended to tell whether their return is still rising.",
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


def _score_text(score: Score) -> str:
    count = len(score.episodes)
    text = f"Over {count} game{'s' * (count != 1)} the model scores {return_text(score)}"
    if wins := wins_text(score):
        text += f" and wins {wins}"
    if cut := sum(episode.ending in TRUNCATIONS for episode in score.episodes):
        text += f", with {cut} cut short as stalled or too long"
    return text


def verdict(findings: Findings) -> str:
    score, spec = findings.score, findings.spec
    text = _score_text(score) if score else "The model has finished no game"
    if findings.baselines:
        text += f", against {' and '.join(map(_against, findings.baselines))}"
    sentences = [f"{text}."]
    if score and score.mean_correction:
        corrected = score.mean_corrected_return
        sentences.append(
            f"Without counters that wrapped and bars that were reset, it scores {corrected:,.1f}."
        )
    if (standing := findings.against_random_play) and standing != "better":
        sentences.append(f"It is {STANDING_WORDS[standing]} random play.")
    stored = findings.history.scores
    if score and score == stored.model and not stored.is_fresh:
        sentences.append("That score chose these weights, so it flatters them.")
    if spec and not findings.is_as_trained:
        starts = f", from {', '.join(spec.state_names)}" if spec.state_names else ""
        sentences.append(f"All of that is on other files than it was trained on{starts}.")
    return " ".join(sentences)


def training_text(history: History) -> str:
    """What training scored, and why that is not the model's score."""
    if history.training_return is None:
        return "No training episode has ended, so there is no curve of them."
    count = min(len(history.returns), SMOOTHED_OVER_EPISODES)
    return (
        f"Training averaged {history.training_return:,.1f} over its last {count} "
        f"episode{'s' * (count != 1)}, which ended from step {history.steps[-count]:,.0f} on. That "
        "is not the model's score: those were played by earlier weights, which also explore. "
        f"{_TRENDS[trend(history)]}"
    )
