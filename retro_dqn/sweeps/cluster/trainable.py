"""One trial on a node: an ordinary run, trained in a thread while Tune polls for reports.

Its run folder is on shared storage, so a trial that Tune restarts simply resumes.
"""

import queue
import shutil
import socket
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import ray
from ray import tune

from retro_dqn.agents.device import choose_device, torch_threads
from retro_dqn.agents.players import policy_player
from retro_dqn.config.seeds import derive_seed
from retro_dqn.errors import UserError
from retro_dqn.records.scores import Score, mean_correction
from retro_dqn.records.steps import StepView
from retro_dqn.runs.checkpoint import newest_checkpoint
from retro_dqn.runs.folder import RunFolder, find_weights, open_run, wait_until_free
from retro_dqn.runs.weights import load_weights
from retro_dqn.setup.parts.agents import load_policy
from retro_dqn.setup.run import begin_run, continue_run
from retro_dqn.sweeps.folders import LOCK_WAIT_SECONDS
from retro_dqn.sweeps.plan import Trial
from retro_dqn.sweeps.schema import SweepFile
from retro_dqn.training.callbacks import Callback
from retro_dqn.training.evaluation import score_player
from retro_dqn.training.progress import Progress
from retro_dqn.training.result import TrainResult
from retro_dqn.training.trainer import train_run

# Tune can stop a trial only between reports, and kills it ten seconds after a Ctrl-C.
REPORT_SECONDS = 5


class _TrialRunner(Callback):
    """Trains and scores a trial, and queues reports for the thread that answers Tune."""

    def __init__(self, trial: Trial, sweep: SweepFile, run: RunFolder) -> None:
        self.reports: queue.SimpleQueue[dict[str, Any] | Exception] = queue.SimpleQueue()
        self.stop = threading.Event()
        self.steps = 0
        self._trial, self._sweep, self._run = trial, sweep, run

    def should_stop(self) -> bool:
        return self.stop.is_set()

    def on_steps(self, progress: Progress, look: Callable[[], StepView]) -> None:
        before, self.steps = self.steps, progress.steps
        rung = self._sweep.asha and self._sweep.asha.last_rung(progress.steps)
        has_reached = rung and 0 < before < rung
        if has_reached and progress.recent and not progress.limit_reached():
            recent = {"mean_return": progress.mean_return, "win_rate": progress.win_rate}
            recent["mean_correction"] = mean_correction(progress.recent)
            self.reports.put({"rung": rung, **recent})

    def _train(self) -> TrainResult:
        trial, run = self._trial, self._run
        if not run.path.parent.is_dir():
            raise UserError(f"The node {socket.gethostname()} has no {run.path.parent}. Mount it.")
        if run.path.exists():
            wait_until_free(run, LOCK_WAIT_SECONDS)
            if run.weights() or any(run.checkpoints.glob("*.zip")):
                with (
                    open_run(run.path),
                    continue_run(trial.config, trial.spec, run, newest_checkpoint(run)) as resumed,
                ):
                    return train_run(resumed, [self])
            shutil.rmtree(run.path)  # it died before its first step
        with begin_run(trial.config, trial.spec, run.path) as new:
            return train_run(new, [self])

    def _score(self) -> Score:
        """On fresh episodes, since the evaluation that chose the best weights flatters them."""
        config, path = self._trial.config, find_weights(self._run.path, None)
        policy = load_policy(load_weights(path), choose_device(config.device))
        player, episodes = policy_player(policy, config.evaluation), self._sweep.score_episodes
        seed = derive_seed(config.seed or 0, "sweep")
        with torch_threads(1):
            return score_player(self._trial.spec, player, episodes, seed, self.should_stop)

    def run(self) -> None:
        try:
            result = self._train()
            self.steps = result.steps
            if not self.should_stop():
                score = self._score()
                outcome = {
                    "status": "finished",
                    "mean_return": score.mean_return,
                    "mean_correction": score.mean_correction,
                    "win_rate": score.win_rate,
                    "score_episodes": self._sweep.score_episodes,
                    "steps_per_second": result.steps_per_second or None,
                }
                self.reports.put({"done": True, "outcome": outcome})
        except UserError as error:  # a restart would only repeat it
            self.reports.put({"done": True, "outcome": {"status": "failed", "error": str(error)}})
        except Exception as error:
            self.reports.put(error)


class TrialOnNode(tune.Trainable):
    def setup(
        self, config: Mapping[str, Any], sweep: SweepFile, shared: Path, by_game: Mapping[str, Any]
    ) -> None:
        game, name = config["point"]["game"], config["point"]["name"]
        self._runner = _TrialRunner(ray.get(by_game[game])[name], sweep, RunFolder(shared / name))
        self._runner.reports.put({"started_on": ray.get_runtime_context().get_node_id()})
        self._thread = threading.Thread(target=self._runner.run, daemon=True)
        self._thread.start()

    def step(self) -> dict[str, Any]:
        report: dict[str, Any] | Exception = {}
        with suppress(queue.Empty):
            report = self._runner.reports.get(timeout=REPORT_SECONDS)
        if isinstance(report, Exception):
            raise report
        return report | {"steps": self._runner.steps}

    def cleanup(self) -> None:
        """If Tune stops the trial early, or the sweep is interrupted, the run saves first."""
        self._runner.stop.set()
        self._thread.join()
