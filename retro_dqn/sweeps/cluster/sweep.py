"""A whole sweep: find what is done already, and run the rest on Ray."""

import logging
import signal
from collections.abc import Sequence
from dataclasses import dataclass

from retro_dqn.sweeps.cluster.connection import cluster, local_ray
from retro_dqn.sweeps.folders import SweepFolders
from retro_dqn.sweeps.plan import Plan, Trial
from retro_dqn.sweeps.record import Record, read_record
from retro_dqn.system.signals import StopRequest

log = logging.getLogger("retro_dqn")


@dataclass(frozen=True)
class SweepResult:
    records: dict[str, Record]
    signal: int | None = None


def _run(
    plan: Plan,
    trials: Sequence[Trial],
    records: dict[str, Record],
    folders: SweepFolders,
    address: str | None,
) -> int | None:
    """Returns the signal that interrupted it."""
    try:
        with cluster(address) if address else local_ray(), StopRequest() as stop:
            from retro_dqn.sweeps.cluster import nodes, tuning

            nodes.require_room(plan.file.resources, can_grow=bool(address))
            if address:
                nodes.require_ready(plan.file.resources, folders.shared)
            for trial in trials:
                folders.send_out(trial.name)
            tuning.run_trials(plan, trials, records, folders, stop)
            return stop.signal
    except SystemExit as exit:  # Ray's own handler, while it starts or ends
        if exit.code != signal.SIGTERM:
            raise
        return signal.SIGTERM


def run_sweep(plan: Plan, folders: SweepFolders, address: str | None) -> SweepResult:
    trials = plan.trials
    records = {name: read_record(folders.find(name)) for name in trials}
    waiting = [trial for name, trial in trials.items() if not records[name].has_ended(plan.file)]
    done = len(trials) - len(waiting)
    log.info(
        "%s: %s%s, on %s",
        plan.name,
        f"{len(trials):,} trial{'s' * (len(trials) > 1)}",
        f", of which {done} have ended" * bool(done),
        f"the cluster at {address}" if address else "this machine",
    )
    if address:
        log.info("Trials train in %s, which every node must share (--storage).", folders.shared)
    for name, record in records.items():
        if record.has_ended(plan.file):
            folders.bring_home(name)
        else:
            records[name] = Record(steps=record.steps, rungs=record.rungs, nodes=record.nodes)
    return SweepResult(records, _run(plan, waiting, records, folders, address) if waiting else None)
