"""Asynchronous successive halving (Li et al., 2020), with the cutoff of Tune's ASHAScheduler.

That class cannot compare within each game, or recall the scores of an interrupted sweep.
"""

from collections.abc import Mapping

import numpy as np

from retro_dqn.sweeps.plan import Plan
from retro_dqn.sweeps.record import Record


def is_stopped(
    plan: Plan, records: Mapping[str, Record], name: str, rung: int, mean_return: float
) -> bool:
    """Whether a trial that has reached a rung is behind those of its game that came earlier."""
    if not plan.file.asha or rung in records[name].rungs:  # it passed before it was restarted
        return False
    game = plan.trials[name].game
    rivals = (records[trial.name].rungs for trial in plan.trials.values() if trial.game == game)
    earlier = [rungs[rung] for rungs in rivals if rung in rungs]
    return bool(earlier and mean_return < np.quantile(earlier, 1 - 1 / plan.file.asha.reduction))
