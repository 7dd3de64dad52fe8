"""Whether an evaluation beats the best so far."""

import statistics
from collections.abc import Mapping, Sequence

from retro_dqn.envs.spec import Spec
from retro_dqn.records.scores import Score
from retro_dqn.records.steps import Episode

_WINS_A_LOSS_COSTS = 2


def _time_spent(episodes: Sequence[Episode], slowest: float) -> float:
    return sum(e.seconds or 0 if e.won else _WINS_A_LOSS_COSTS * slowest for e in episodes)


def beats(score: Score, best: Score, challenge: str | None = None) -> bool:
    """On the seeds that both played. A tie goes to the longer-trained weights."""
    shared = min(len(score.episodes), len(best.episodes))
    played = score.episodes[:shared], best.episodes[:shared]
    wins = [episode.seconds or 0 for episodes in played for episode in episodes if episode.won]
    if challenge == "fastest" and wins:
        return _time_spent(played[0], max(wins)) <= _time_spent(played[1], max(wins))
    return statistics.fmean(score.returns[:shared]) >= statistics.fmean(best.returns[:shared])


def is_surely_ahead(returns: Mapping[int, float], best: Score, spec: Spec) -> bool:
    """Where a return never falls, unfinished episodes, by number, can already have beaten it."""
    leads = [returns[n] - theirs for n, theirs in enumerate(best.returns) if n in returns]
    return spec.never_costs and not spec.challenge and bool(leads) and sum(leads) >= 0
