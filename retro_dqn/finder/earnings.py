"""Whether a reward takes skill: what search earns by it, against play that needs none."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from retro_dqn.experiments.inputs import active_inputs, pressing, repeated
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.experiments.tracer import Tracer
from retro_dqn.finder.findings import Code, Finding
from retro_dqn.finder.rules import Rules
from retro_dqn.finder.traces.actions import Pad

_PATIENCE_FRAMES, _MOST_FRAMES = 300, 2400  # of play that is compared with the search's
_CLEAR_LEAD, _PACING_SHARE, _PACING_FRAMES = 1.2, 0.1, 600


def _earned(
    tracer: Tracer, rules: Rules, inputs: np.ndarray, patience: float = np.inf
) -> np.ndarray:
    """The return at each frame."""
    tracer.begin()
    score_frame, rewards, gained_at = rules.scorer(tracer), np.zeros(len(inputs)), 0
    for frame in tracer.frames(inputs):
        rewards[frame - 1], is_done = score_frame()
        gained_at = frame if rewards[frame - 1] > 0 else gained_at
        if is_done or frame - gained_at > patience:
            break
    return rewards.cumsum()


@dataclass(frozen=True)
class Earnings:
    """Returns over the same frames. `paced` is that of ten seconds, once pacing has settled."""

    searched: float
    unskilled: dict[str, float]
    paced: float
    inputs: np.ndarray  # of the search

    @property
    def findings(self) -> list[Finding]:
        name, most = max(self.unskilled.items(), key=lambda item: item[1])
        if self.paced > max(_PACING_SHARE * self.searched, 2):
            return [Finding(Code.PACING)]
        if self.searched > _CLEAR_LEAD * most or self.searched <= 0:
            return []
        return [Finding(Code.NO_SKILL, ("a search", self.searched, name, most))]


def compare(
    pool: TracerPool, rules: Rules, pad: Pad, plays: Sequence[np.ndarray], paces: bool
) -> Earnings:
    """By the best of these searched `plays`. `paces` is for a reward that moving could farm."""
    earned = zip(pool.map(_earned, [(rules, play) for play in plays]), plays, strict=True)
    returns, searched = max(earned, key=lambda pair: pair[0].max())
    console, is_early = pool.console, returns[:_MOST_FRAMES].max() > 0
    frames = min(len(searched), _MOST_FRAMES) if is_early else len(searched)
    tapes = [(active_inputs(console, frames + 3, seed, pad.buttons), np.inf) for seed in (101, 103)]
    tapes += [(pressing(console, action, frames), _PATIENCE_FRAMES) for action in pad.actions]
    halfway = searched[: int(np.argmax(returns >= returns[:frames].max() / 2)) + 1]
    for there, back in (("LEFT", "RIGHT"), ("DOWN", "UP")) * paces:
        pace = np.vstack([pressing(console, there, 64), pressing(console, back, 56)])
        tapes.append((np.vstack([halfway, repeated(pace, 2 * _PACING_FRAMES)]), np.inf))
    first, second, *others = pool.map(_earned, [(rules, *tape) for tape in tapes])
    unskilled = {f"holding {a}": float(r[-1]) for a, r in zip(pad.actions, others, strict=False)}
    unskilled["random play"] = float(first[-1] + second[-1]) / 2
    paced = [r[-1] - r[-_PACING_FRAMES] for r in others[len(pad.actions) :]]
    return Earnings(
        float(returns[:frames].max()), unskilled, float(max(paced, default=0)), searched[:frames]
    )
