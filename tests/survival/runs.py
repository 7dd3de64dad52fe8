"""Start runs, and read what they leave."""

import csv
import json
from contextlib import contextmanager
from pathlib import Path

import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from retro_dqn.runs.checkpoint import newest_checkpoint
from retro_dqn.runs.folder import RunFolder
from retro_dqn.runs.weights import load_weights
from tests.support import QUICK_SETS, wait_for, workers_of
from tests.survival.forked import Forked

RUN = Path("run")
OFTEN = ("--set", "checkpoint.every_minutes=0.001")


def episodes_of(run_dir=RUN):
    with Path(run_dir, "episodes.csv").open() as file:
        return list(csv.DictReader(file))


def scalars(tag, run_dir=RUN):
    return [event.value for event in EventAccumulator(str(run_dir)).Reload().Scalars(tag)]


def journal(event, run_dir=RUN):
    path = Path(run_dir, "journal.jsonl")
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [entry for entry in map(json.loads, lines) if entry["event"] == event]


def checkpoints(run_dir=RUN):
    return sorted(Path(run_dir, "checkpoints").glob("*.zip"))


def saved_state(run_dir=RUN):
    with newest_checkpoint(RunFolder(Path(run_dir))).contents() as (state, frames):
        return state | {"frames": frames.read()}


def flattened(state, prefix=""):
    for key, value in state.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{key}/")
        else:
            yield (
                prefix + key,
                value.numpy().tobytes() if isinstance(value, torch.Tensor) else value,
            )


def same_weights(first, second):
    one, two = (load_weights(Path(run, "weights/last.safetensors")) for run in (first, second))
    return all(torch.equal(one.online[name], two.online[name]) for name in one.online)


def assert_logs_go_only_forward(episodes, run_dir=RUN):
    rows = episodes_of(run_dir)
    assert [int(row["episode"]) for row in rows] == list(range(1, episodes + 1))
    for column in ("step", "seconds"):
        values = [float(row[column]) for row in rows]
        assert values == sorted(values)
    events = EventAccumulator(str(run_dir), {"scalars": 0}, purge_orphaned_data=False).Reload()
    logged = [(event.step, event.value) for event in events.Scalars("Performance/episodic_return")]
    assert logged == [(int(row["step"]), float(row["return"])) for row in rows]
    for tag in set(events.Tags()["scalars"]) & {"Learning/loss", "TestPerformance/episodic_return"}:
        steps = [event.step for event in events.Scalars(tag)]
        assert steps == sorted(set(steps))


@contextmanager
def running(*options, reports=False):
    """A new run in a process of its own, once it has played an episode; and its workers' ids."""
    arguments = ("train", "--minutes", 3, *QUICK_SETS, *options, "--run-dir", RUN, "--json")
    with Forked(*arguments, reports=reports) as process:
        wait_for(lambda: (RUN / "episodes.csv").exists() and episodes_of())
        yield process, [worker.pid for worker in workers_of(process.pid)]
