"""Kills, soaks and resumes of the real command."""

import csv
import json
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import psutil
import yaml

from benchmarks.common import GAMES, Result
from retro_dqn.runs.folder import RunFolder

EPISODES_COMPARED = 48


@contextmanager
def _training(*options: object) -> Iterator[psutil.Popen]:
    command = [sys.executable, "-m", "retro_dqn", "train", *map(str, options)]
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                process.kill()


def _wait_for(condition: Callable[[], bool], process: psutil.Popen) -> None:
    while not condition():
        if process.poll() is not None:
            sys.exit("The run ended by itself.")
        time.sleep(0.002)


def _journal(run: RunFolder, event: str) -> list[Result]:
    return [e for e in map(json.loads, run.journal.read_text().splitlines()) if e["event"] == event]


def _column(run: RunFolder, name: str) -> list[float]:
    with run.episodes.open() as file:
        return [float(row[name]) for row in csv.DictReader(file)]


def kills(count: int = 50) -> Result:
    """Every other kill waits for a save to begin."""
    rng, shared_before = random.Random(0), set(Path("/dev/shm").iterdir())
    sets = ("env.workers=2", "warmup_steps=200", "checkpoint.every_minutes=0.001")
    sets += ("replay.capacity_steps=4000", "evaluation.episodes=1")
    saved_at, during_a_save, workers_left = [], 0, 0
    with tempfile.TemporaryDirectory() as folder:
        run = RunFolder(Path(folder, "run"))

        def newest() -> int:
            return max((int(path.stem) for path in run.checkpoints.glob("*.zip")), default=0)

        def is_saving() -> bool:
            return any(run.checkpoints.glob(".*.partial"))

        options = ["--minutes=60", f"--run-dir={run.path}", *(f"--set={item}" for item in sets)]
        for number in range(count):
            with _training(*options) as process:
                _wait_for(lambda: newest() > max(saved_at, default=0), process)
                time.sleep(rng.random() / 2)
                workers = process.children(recursive=True)
                if number % 2:
                    _wait_for(is_saving, process)
            during_a_save += is_saving()
            workers_left += len(psutil.wait_procs(workers, timeout=10)[1])
            saved_at.append(newest())
            options = [f"--resume={run.path}"]
        with _training(*options, f"--steps={newest() + 1000}") as process:
            assert process.wait() == 0
        resumed_at = [entry["step"] for entry in _journal(run, "resume")]
        numbers, steps = _column(run, "episode"), _column(run, "step")
    assert numbers == list(range(1, len(numbers) + 1)) and steps == sorted(steps)
    return {
        "kills": count,
        "during_a_save": during_a_save,
        "resumed_from_newest": sum(a == b for a, b in zip(saved_at, resumed_at, strict=True)),
        "workers_left": workers_left,
        "shared_files_left": len(set(Path("/dev/shm").iterdir()) - shared_before),
    }


def soak(game: str, minutes: float = 30) -> Result:
    """Train with the defaults, interrupt, and resume. The run stays in runs/."""
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    run = RunFolder(Path(f"runs/soak-{game}_{datetime.now():%Y%m%d-%H%M%S}"))
    options = ("--game", GAMES[game], "--seed", 11, "--device", "cpu", "--run-dir", run.path)
    with _training(*options, "--minutes", 2 * minutes) as process:
        time.sleep(60 * minutes)
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM
    saves, before = _journal(run, "checkpoint"), _column(run, "return")
    full_at = yaml.safe_load(run.config.read_text())["replay"]["capacity_steps"]
    logged = EventAccumulator(str(run.path)).Reload().Scalars("Memory/resident_mib")
    resident = [round(event.value) for event in logged if event.step >= full_at]
    with _training("--resume", run.path, "--episodes", len(before) + EPISODES_COMPARED) as process:
        assert process.wait() == 0
    return {
        "soak_steps": saves[-1]["step"],
        "resident_mib": resident,
        "saving_share": sum(entry["seconds"] for entry in saves) / (60 * minutes),
        "before": statistics.fmean(before[-EPISODES_COMPARED:]),
        "after": statistics.fmean(_column(run, "return")[len(before) :]),
    }
