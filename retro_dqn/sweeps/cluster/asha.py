"""Tune's ASHA, once for each game, since returns compare only within one."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

from ray.tune.schedulers import ASHAScheduler, FIFOScheduler

from retro_dqn.sweeps.plan import Plan
from retro_dqn.sweeps.record import Record

_NO_LAST_RUNG = 10**13  # a trial's own limits end it


class AshaByGame(FIFOScheduler):
    def __init__(self, plan: Plan, records: Mapping[str, Record]) -> None:
        """It is told the rungs that trials passed before an interruption."""
        super().__init__()
        asha = plan.file.asha
        assert asha
        self._games = {name: trial.game for name, trial in plan.trials.items()}
        self._schedulers = {
            game: ASHAScheduler(
                time_attr="rung",
                metric="mean_return",
                mode="max",
                max_t=_NO_LAST_RUNG,
                grace_period=asha.grace_steps,
                reduction_factor=asha.reduction,
                stop_last_trials=False,
            )
            for game in set(self._games.values())
        }
        for name, game in self._games.items():
            self._schedulers[game].on_trial_add(None, SimpleNamespace(trial_id=name))
            for rung, mean_return in sorted(records[name].rungs.items()):
                if rung == asha.last_rung(rung):
                    self.decide(name, {"rung": rung, "mean_return": mean_return})

    def decide(self, name: str, report: Mapping[str, Any]) -> str:
        """By our name for a trial, which lasts from one start of a sweep to the next."""
        scheduler = self._schedulers[self._games[name]]
        return scheduler.on_trial_result(None, SimpleNamespace(trial_id=name), report)

    def on_trial_result(self, tune_controller: Any, trial: Any, result: Mapping[str, Any]) -> str:
        return self.decide(trial.config["point"]["name"], result)
