"""Hand a sweep's trials to Ray Tune, which schedules them and restarts those that are lost."""

import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import ray
from ray import tune

from retro_dqn.sweeps.cluster.asha import AshaByGame
from retro_dqn.sweeps.cluster.tracker import TrialTracker
from retro_dqn.sweeps.cluster.trainable import TrialBundle, TrialOnNode
from retro_dqn.sweeps.folders import SweepFolders
from retro_dqn.sweeps.plan import Plan, Trial
from retro_dqn.sweeps.record import Record


class _OnRequest(tune.Stopper):
    def __init__(self, is_asked: Callable[[], bool]) -> None:
        self._is_asked = is_asked

    def __call__(self, trial_id: str, result: Any) -> bool:
        return False

    def stop_all(self) -> bool:
        return self._is_asked()


def run_trials(
    plan: Plan,
    trials: Sequence[Trial],
    records: dict[str, Record],
    folders: SweepFolders,
    should_stop: Callable[[], bool],
    trainable: type = TrialOnNode,
) -> None:
    """`records` is kept up to date.

    Tune's own files are thrown away. They are pickles, and the run folders hold all that is needed.
    """
    sweep, games = plan.file, list(dict.fromkeys(trial.game for trial in trials))
    bundles = [ray.put(TrialBundle.of([t for t in trials if t.game == game])) for game in games]
    points = [{"name": trial.name, "bundle": games.index(trial.game)} for trial in trials]
    loaded = tune.with_parameters(trainable, sweep=sweep, shared=folders.shared, bundles=bundles)
    copies: list[Future[None]] = []
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(1) as copier:

        def bring_home(name: str) -> None:
            copies.append(copier.submit(folders.bring_home, name))

        tune.Tuner(
            tune.with_resources(loaded, {"cpu": sweep.resources.cpus, "gpu": sweep.resources.gpus}),
            param_space={"point": tune.grid_search(points)},
            tune_config=tune.TuneConfig(
                scheduler=AshaByGame(plan, records) if sweep.asha else None,
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                name="sweep",
                storage_path=scratch,
                failure_config=tune.FailureConfig(max_failures=sweep.restarts),
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                stop=_OnRequest(should_stop),
                callbacks=[TrialTracker(plan, records, folders, bring_home)],
                verbose=0,
            ),
        ).fit()
    for copy in copies:
        copy.result()
