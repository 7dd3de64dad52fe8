"""Follow Tune's reports: keep each trial's record, stop weak trials, and tell the user."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ray import tune

from retro_dqn.sweeps import asha
from retro_dqn.sweeps.folders import SweepFolders
from retro_dqn.sweeps.plan import Plan
from retro_dqn.sweeps.record import Record, write_record

log = logging.getLogger("retro_dqn")

_STATUS_SECONDS = 30


def _corrected_return(result: dict[str, Any]) -> float:
    return result["mean_return"] + result["mean_correction"]


class TrialTracker(tune.Callback, tune.Stopper):
    def __init__(
        self,
        plan: Plan,
        records: dict[str, Record],
        folders: SweepFolders,
        should_stop: Callable[[], bool],
    ) -> None:
        self._plan, self._records, self._folders = plan, records, folders
        self._should_stop = should_stop
        self._mover = ThreadPoolExecutor(1)  # so that copying a run does not hold up Tune
        self._moves: list[Future[None]] = []
        self._labels = {
            trial.name: f"{trial.game}, seed {trial.config.seed}, {variant.label}"
            for variant in plan.variants
            for trial in variant.trials
        }
        self._running: set[str] = set()
        self._logged_at = time.monotonic()

    def __reduce__(self) -> tuple[Any, ...]:
        """Tune pickles its callbacks into a file that a sweep never reads."""
        return tune.Callback, ()

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        """Whether Tune should stop this trial. It asks before it calls `on_trial_result`."""
        name = result["config"]["point"]["name"]
        return "rung" in result and asha.is_stopped(
            self._plan, self._records, name, result["rung"], _corrected_return(result)
        )

    def stop_all(self) -> bool:
        return self._should_stop()

    def wait_for_moves(self) -> None:
        for move in self._moves:
            move.result()

    def _count(self) -> str:
        ended = sum(record.status != "unfinished" for record in self._records.values())
        return f"[{ended}/{len(self._records)}]"

    def _update(self, name: str, **changes: Any) -> Record:
        record = self._records[name] = self._records[name].model_copy(update=changes)
        if (run_dir := self._folders.shared / name).is_dir() and record.steps:
            write_record(run_dir, record)
        return record

    def _end(self, name: str, **outcome: Any) -> None:
        self._running.discard(name)
        record, label = self._update(name, **outcome), self._labels[name]
        if record.status == "failed":
            log.warning("%s Failed: %s. %s", self._count(), label, record.error)
            return
        how = "Finished" if record.status == "finished" else "Stopped early"
        score = f"{record.mean_return:.1f} after {record.steps:,} steps"
        log.info("%s %s: %s: %s", self._count(), how, label, score)
        self._moves.append(self._mover.submit(self._folders.move_to_runs, name))

    def on_trial_result(self, trial: Any, result: dict[str, Any], **_: Any) -> None:
        name = trial.config["point"]["name"]
        record = self._records[name]
        record.steps = result["steps"] or record.steps
        if node := result.get("started_on"):
            self._running.add(name)
            record.nodes.append(node)
            how = "Resumed" if record.steps else "Started"
            log.info("%s %s on %s: %s", self._count(), how, result["hostname"], self._labels[name])
        elif "outcome" in result:
            self._end(name, **result["outcome"])
        elif "rung" in result:
            self._update(name, rungs=record.rungs | {result["rung"]: _corrected_return(result)})
            if result["done"]:
                score = {key: result[key] for key in ("mean_return", "mean_correction", "win_rate")}
                self._end(name, status="stopped", **score)

    def on_trial_recover(self, trial: Any, **_: Any) -> None:
        name = trial.config["point"]["name"]
        self._running.discard(name)
        log.warning("A trial died, and resumes from its checkpoint: %s", self._labels[name])

    def on_trial_error(self, trial: Any, **_: Any) -> None:
        last_line = Path(trial.error_file).read_text().strip().splitlines()[-1]
        error = f"Its process died, and it has no restarts left. Ray says: {last_line:.400}"
        self._end(trial.config["point"]["name"], status="failed", error=error)

    def on_step_end(self, **_: Any) -> None:
        if time.monotonic() - self._logged_at >= _STATUS_SECONDS:
            self._logged_at = time.monotonic()
            steps = sum(record.steps for record in self._records.values())
            log.info(
                "%s %d running, %s steps in all", self._count(), len(self._running), f"{steps:,}"
            )
