"""One trial on a node: an ordinary run, which a thread trains while Tune asks how it is going.

Its run folder lies where every node sees it, so a trial that Tune restarts simply resumes.
"""

import queue
import shutil
import socket
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
from ray import tune

from retro_dqn.agents.device import choose_device, torch_threads
from retro_dqn.agents.players import policy_player
from retro_dqn.config.seeds import derive_seed
from retro_dqn.errors import UserError
from retro_dqn.records.scores import Score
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


@dataclass(frozen=True)
class TrialBundle:
    """One game's trials, as they travel. Its ROM, states and scripts are inside their specs."""

    trials: dict[str, Trial]

    @classmethod
    def of(cls, trials: Sequence[Trial]) -> "TrialBundle":
        return cls({trial.name: trial for trial in trials})


class _Reporter(Callback):
    """Between the thread that trains and the one that answers Tune."""

    def __init__(self, sweep: SweepFile) -> None:
        self.reports: queue.SimpleQueue[dict[str, Any] | Exception] = queue.SimpleQueue()
        self.stop = threading.Event()
        self.steps = 0
        self._asha = sweep.asha

    def should_stop(self) -> bool:
        return self.stop.is_set()

    def on_steps(self, progress: Progress, look: Callable[[], StepView]) -> None:
        before, self.steps = self.steps, progress.steps
        rung = self._asha and self._asha.last_rung(progress.steps)
        has_reached = rung and 0 < before < rung
        if has_reached and progress.recent and not progress.limit_reached():
            recent = {"mean_return": progress.mean_return, "win_rate": progress.win_rate}
            self.reports.put({"rung": rung, **recent})


def _train(trial: Trial, run: RunFolder, reporter: _Reporter) -> TrainResult:
    if not run.path.parent.is_dir():
        raise UserError(f"The node {socket.gethostname()} has no {run.path.parent}. Mount it.")
    if run.path.exists():
        wait_until_free(run, LOCK_WAIT_SECONDS)
        if run.weights() or any(run.checkpoints.glob("*.zip")):
            with (
                open_run(run.path),
                continue_run(trial.config, trial.spec, run, newest_checkpoint(run)) as resumed,
            ):
                return train_run(resumed, [reporter], time.monotonic())
        shutil.rmtree(run.path)  # it was lost before its first step
    with begin_run(trial.config, trial.spec, run.path) as new:
        return train_run(new, [reporter], time.monotonic())


def _fresh_score(trial: Trial, run: RunFolder, episodes: int, reporter: _Reporter) -> Score:
    """The evaluation that chose the best weights would flatter them."""
    config, path = trial.config, find_weights(run.path, None)
    policy = load_policy(load_weights(path), choose_device(config.device))
    player, seed = policy_player(policy, config.evaluation), derive_seed(config.seed or 0, "sweep")
    with torch_threads(1):
        return score_player(trial.spec, player, episodes, seed, reporter.should_stop)


def _work(
    bundle: TrialBundle, name: str, sweep: SweepFile, run: RunFolder, reporter: _Reporter
) -> None:
    try:
        trial = bundle.trials[name]
        result = _train(trial, run, reporter)
        reporter.steps = result.steps
        if not reporter.should_stop():
            score = _fresh_score(trial, run, sweep.score_episodes, reporter)
            outcome = {
                "status": "finished",
                "mean_return": score.mean_return,
                "win_rate": score.win_rate,
                "score_episodes": sweep.score_episodes,
                "steps_per_second": result.steps_per_second or None,
            }
            reporter.reports.put({"done": True, "outcome": outcome})
    except UserError as error:  # it would only happen again
        reporter.reports.put({"done": True, "outcome": {"status": "failed", "error": str(error)}})
    except Exception as error:
        reporter.reports.put(error)


class TrialOnNode(tune.Trainable):
    def setup(
        self,
        config: Mapping[str, Any],
        sweep: SweepFile,
        shared: Path,
        bundles: Sequence["ray.ObjectRef"],
    ) -> None:
        self._reporter, name = _Reporter(sweep), config["point"]["name"]
        self._node = ray.get_runtime_context().get_node_id()
        work = (
            ray.get(bundles[config["point"]["bundle"]]),
            name,
            sweep,
            RunFolder(shared / name),
            self._reporter,
        )
        self._thread = threading.Thread(target=_work, args=work, daemon=True)
        self._thread.start()
        self._reporter.reports.put({"began_on": self._node})

    def step(self) -> dict[str, Any]:
        report: dict[str, Any] | Exception = {}
        with suppress(queue.Empty):
            report = self._reporter.reports.get(timeout=REPORT_SECONDS)
        if isinstance(report, Exception):
            raise report
        return report | {"steps": self._reporter.steps}

    def cleanup(self) -> None:
        """Tune stops it early, or the sweep is interrupted. The run saves."""
        self._reporter.stop.set()
        self._thread.join()
