"""Before any trial starts, check that the nodes can run one."""

import logging
import os
import tempfile
from importlib import metadata
from pathlib import Path

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from retro_dqn.errors import UserError
from retro_dqn.sweeps.schema import Resources
from retro_dqn.system.atomic import writing

log = logging.getLogger("retro_dqn")

_ANSWER_SECONDS = 60


def _fitting(share: Resources) -> list[dict]:
    return [
        node
        for node in ray.nodes()
        if node["Alive"]
        and node["Resources"].get("CPU", 0) >= share.cpus
        and node["Resources"].get("GPU", 0) >= share.gpus
    ]


def require_room(share: Resources, can_grow: bool) -> None:
    if _fitting(share):
        return
    wanted = f"the {share.cpus:g} CPUs and {share.gpus:g} GPUs of a trial"
    if not can_grow:
        raise UserError(f"resources: this machine does not have {wanted}. Ask for less.")
    log.warning("No node has %s. The sweep waits for one to join.", wanted)


def require_ready(share: Resources, shared: Path) -> None:
    """A node that does not answer is left to Ray, which drops it if it is dead."""

    # A nested function is pickled by value, so it runs even where retro-dqn is missing.
    def inspect(marker: str) -> tuple[str | None, bool]:
        installed = next(iter(metadata.distributions(name="retro-dqn")), None)
        can_write = os.access(marker, os.F_OK) and os.access(Path(marker).parent, os.W_OK)
        return installed.version if installed else None, can_write

    with writing(shared), tempfile.NamedTemporaryFile(dir=shared, prefix=".seen-") as marker:
        ours = inspect(marker.name)[0]
        asked = {
            ray.remote(inspect)
            .options(
                num_cpus=0,
                scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False),
            )
            .remote(marker.name): node["NodeManagerHostname"]
            for node in _fitting(share)
        }
        answers = ray.wait(list(asked), num_returns=len(asked), timeout=_ANSWER_SECONDS)[0]
    for answer in answers:
        try:
            version, can_write = ray.get(answer)
        except ray.exceptions.RayError:
            continue
        if version != ours:
            theirs = f"retro-dqn {version}" if version else "no retro-dqn"
            raise UserError(
                f"The node {asked[answer]} has {theirs}. Install retro-dqn[cluster] {ours} in the "
                "Python that runs its Ray."
            )
        if not can_write:
            raise UserError(
                f"The node {asked[answer]} cannot write to {shared}. Give --storage a folder that "
                "every node has at the same path, such as an NFS mount."
            )
