"""Hand a sweep's trials to Ray Tune, which schedules them and restarts those that die."""

import tempfile
from collections.abc import Callable, Sequence

import ray
from ray import tune

from retro_dqn.sweeps.cluster.tracker import TrialTracker
from retro_dqn.sweeps.cluster.trainable import TrialOnNode
from retro_dqn.sweeps.folders import SweepFolders
from retro_dqn.sweeps.plan import Plan, Trial
from retro_dqn.sweeps.record import Record


def run_trials(
    plan: Plan,
    trials: Sequence[Trial],
    records: dict[str, Record],
    folders: SweepFolders,
    should_stop: Callable[[], bool],
    trainable: type = TrialOnNode,
) -> None:
    """Keeps `records` up to date.

    Tune's own files are discarded. They are pickles, and the run folders hold all that is needed.
    """
    sweep, tracker = plan.file, TrialTracker(plan, records, folders, should_stop)
    # Each spec holds its game's files, so one object for each game sends a ROM only once.
    by_game = {
        game: ray.put({trial.name: trial for trial in trials if trial.game == game})
        for game in {trial.game for trial in trials}
    }
    loaded = tune.with_parameters(trainable, sweep=sweep, shared=folders.shared, by_game=by_game)
    points = [{"name": trial.name, "game": trial.game} for trial in trials]
    with tempfile.TemporaryDirectory() as scratch:
        tune.Tuner(
            tune.with_resources(loaded, {"cpu": sweep.resources.cpus, "gpu": sweep.resources.gpus}),
            param_space={"point": tune.grid_search(points)},
            tune_config=tune.TuneConfig(trial_dirname_creator=lambda trial: trial.trial_id),
            run_config=tune.RunConfig(
                name="sweep",
                storage_path=scratch,
                failure_config=tune.FailureConfig(max_failures=sweep.restarts),
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                stop=tracker,
                callbacks=[tracker],
                verbose=0,
            ),
        ).fit()
    tracker.wait_for_moves()
