"""A whole sweep: find which trials have ended already, and run the rest on Ray."""

import logging
import signal

from retro_dqn.sweeps.cluster.connection import cluster, local_ray
from retro_dqn.sweeps.folders import SweepFolders
from retro_dqn.sweeps.plan import Plan
from retro_dqn.sweeps.record import Record, read_record
from retro_dqn.system.signals import StopRequest

log = logging.getLogger("retro_dqn")


def run_sweep(
    plan: Plan, folders: SweepFolders, address: str | None
) -> tuple[dict[str, Record], int | None]:
    """Returns each trial's record, and the signal that interrupted the sweep, if one did."""
    records = {name: read_record(folders.find(name)) for name in plan.trials}
    waiting = [t for name, t in plan.trials.items() if not records[name].has_ended(plan.file)]
    done = len(records) - len(waiting)
    log.info(
        "%s: %s%s, on %s",
        plan.name,
        f"{len(records):,} trial{'s' * (len(records) > 1)}",
        f", of which {done} have ended" * bool(done),
        f"the cluster at {address}" if address else "this machine",
    )
    if address:
        log.info("Trials train in %s, which every node must share (--storage).", folders.shared)
    for name, record in records.items():
        if record.has_ended(plan.file):
            folders.move_to_runs(name)
        else:
            records[name] = Record(steps=record.steps, rungs=record.rungs, nodes=record.nodes)
    if not waiting:
        return records, None
    try:
        with cluster(address) if address else local_ray(), StopRequest() as stop:
            from retro_dqn.sweeps.cluster import nodes

            nodes.require_room(plan.file.resources, can_grow=bool(address))
            if address:
                nodes.require_ready(plan.file.resources, folders.shared)
            for trial in waiting:
                folders.move_to_storage(trial.name)
            from retro_dqn.sweeps.cluster.tuning import run_trials  # slow, so after the checks

            run_trials(plan, waiting, records, folders, stop)
            return records, stop.signal
    except SystemExit as exit:  # Ray's own handler, while it starts or ends
        if exit.code != signal.SIGTERM:
            raise
        return records, signal.SIGTERM
