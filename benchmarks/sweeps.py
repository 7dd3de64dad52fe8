"""What Ray costs a trial and the head. Each row runs in a network that has only loopback."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any

import psutil

import retro_dqn
from benchmarks.common import Result
from benchmarks.isolation import ISOLATED
from retro_dqn.records.steps import StepView
from retro_dqn.system.locations import PRESETS
from retro_dqn.system.machine import usable_cores
from retro_dqn.training.progress import Progress

_COMMAND = [sys.executable, "-m", "retro_dqn"]
_STEPS = 20_000
_PAIRS = 3


def isolated(name: str) -> Result:
    command = [*ISOLATED, sys.executable, "-m", "benchmarks.sweeps", name]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def _report(*arguments: object) -> Result:
    command = [*_COMMAND, *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def _cpu_seconds(processes: list[psutil.Process]) -> float:
    total = 0.0
    for process in processes:
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:2])
    return total


def example(folder: Path) -> Result:
    began = time.monotonic()
    trials = _report("sweep", PRESETS / "sweeps/example.yaml", "--runs", folder)["trials"]
    finished = sum(trial["status"] == "finished" for trial in trials)
    return {"finished_trials": finished, "seconds": time.monotonic() - began}


def speed(folder: Path) -> Result:
    """A trial that has every core, and then its own config.yaml with no Ray, in turns."""
    settings = {"steps": _STEPS, "evaluation.episodes": 1, "evaluation.step_budget": 1}
    on_ray, alone = [], []
    for seed in range(1, _PAIRS + 1):
        sweep = {"seeds": [seed], "set": settings, "resources": {"cpus": usable_cores()}}
        (folder / "speed.yaml").write_text(json.dumps(sweep | {"score_episodes": 1}))
        (trial,) = _report("sweep", folder / "speed.yaml", "--runs", folder)["trials"]
        config = Path(trial["run_dir"], "config.yaml")
        on_ray.append(trial["steps_per_second"])
        run = _report("train", "--config", config, "--run-dir", folder / str(seed))
        alone.append(run["steps_per_second"])
    ratio = statistics.fmean(on_ray) / statistics.fmean(alone)
    return {"on_ray": on_ray, "alone": alone, "ratio": ratio}


class _Shares(retro_dqn.Callback):
    """Processor seconds of the learner's process and of the emulators', from step 5,000."""

    def __init__(self) -> None:
        self.marks: list[tuple[int, float, float]] = []

    def on_steps(self, progress: Progress, look: Callable[[], StepView]) -> None:
        if progress.steps >= 5000 + 10_000 * len(self.marks):
            own = psutil.Process()
            emulators = _cpu_seconds(own.children(recursive=True))
            self.marks.append((progress.steps, _cpu_seconds([own]), emulators))

    def should_stop(self) -> bool:
        return len(self.marks) == 2


def learner(folder: Path) -> Result:
    shares = _Shares()
    retro_dqn.train(run_dir=folder, seed=1, device="cpu", callbacks=[shares])
    steps, own, emulators = (last - first for first, last in zip(*shares.marks, strict=True))
    return {"learner_step_seconds": own / steps, "emulator_step_seconds": emulators / steps}


def head(folder: Path) -> Result:
    """The command's processor time and that of Ray's control store, for trials that only report."""
    from retro_dqn.sweeps.cluster.connection import local_ray
    from retro_dqn.sweeps.folders import SweepFolders
    from retro_dqn.sweeps.plan import make_plan
    from retro_dqn.sweeps.record import Record

    def cost(trials: int, reports: int) -> float:
        from ray import tune

        from retro_dqn.sweeps.cluster.tuning import run_trials

        class Reporter(tune.Trainable):
            def setup(self, config: Any, **_: Any) -> None:
                pass

            def step(self) -> dict[str, Any]:
                if self.iteration < reports:
                    return {"steps": self.iteration}
                outcome = {"status": "finished", "mean_return": 0.0}
                return {"steps": reports, "done": True, "outcome": outcome}

        (folder / "head.yaml").write_text(json.dumps({"seeds": list(range(trials))}))
        plan, own = make_plan(folder / "head.yaml"), psutil.Process()
        records = {name: Record() for name in plan.trials}
        processes = [own, *(child for child in own.children() if child.name() == "gcs_server")]
        before = _cpu_seconds(processes)
        folders = SweepFolders("head", folder)
        run_trials(plan, list(plan.trials.values()), records, folders, lambda: False, Reporter)
        assert all(record.status == "finished" for record in records.values())
        return _cpu_seconds(processes) - before

    with local_ray():
        cost(1, 0)  # imports
        few, many, talkative = cost(2, 0), cost(14, 0), cost(2, 1000)
    return {"trial_seconds": (many - few) / 12, "report_seconds": (talkative - few) / 2000}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, redirect_stdout(sys.stderr):
        result = globals()[sys.argv[1]](Path(scratch))
    print(json.dumps(result))
