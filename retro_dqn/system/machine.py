"""What this process uses of the machine, and may use within a container's limits."""

import math
import os
import platform
import resource
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import psutil

_PACKAGES = ("retro-dqn", "torch", "stable-retro", "numpy", "opencv-python")
_CGROUP = Path("/sys/fs/cgroup")
_OUR_GROUPS = Path("/proc/self/cgroup")


def _cgroup_limits(controller: str, *files: str) -> list[list[int]]:
    """The numbers in these files, for our control group and for each one that holds it.

    Version 2 has one tree, whose `controller` is "". A group with no limit is left out.
    """
    limits = []
    for line in _OUR_GROUPS.read_text().splitlines() if _OUR_GROUPS.exists() else []:
        _, controllers, path = line.split(":", 2)
        if controller in controllers.split(","):
            ours = Path(path.lstrip("/"))
            for group in (_CGROUP / controller / part for part in (ours, *ours.parents)):
                with suppress(OSError, ValueError):
                    words = " ".join((group / file).read_text() for file in files).split()
                    limits.append([int(word) for word in words])
    return [numbers for numbers in limits if numbers[0] > 0]


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = _cgroup_limits("", "cpu.max")
    quotas += _cgroup_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    return min([cores or 1, *(math.ceil(quota / period) for quota, period in quotas)])


def memory_bytes() -> int:
    limits = _cgroup_limits("", "memory.max") + _cgroup_limits("memory", "memory.limit_in_bytes")
    return min([psutil.virtual_memory().total, *(limit for (limit,) in limits)])


def address_space_left() -> float:
    """Under `ulimit -v` and `ulimit -d`."""
    used = psutil.Process().memory_info()
    taken = {resource.RLIMIT_AS: used.vms, resource.RLIMIT_DATA: getattr(used, "data", 0)}
    limits = [(resource.getrlimit(kind)[0], size) for kind, size in taken.items()]
    left = [limit - size for limit, size in limits if limit != resource.RLIM_INFINITY]
    return min([math.inf, *left])


def allow_open_files(count: int) -> float:
    """Raise the limit towards this, and return it. macOS begins with 256."""
    soft, hard = (
        math.inf if limit == resource.RLIM_INFINITY else limit
        for limit in resource.getrlimit(resource.RLIMIT_NOFILE)
    )
    if soft < (wanted := min(count, hard)):
        kept = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (int(wanted), kept))
    return max(soft, wanted)


def resident_bytes() -> int:
    """Of this process and its workers, whose shared pages are not counted again."""
    ours = psutil.Process()
    total = ours.memory_info().rss
    for child in ours.children(recursive=True):
        with suppress(psutil.Error):
            total += child.memory_full_info().uss
    return total


def package_versions() -> dict[str, str | None]:
    found = {name: next(iter(metadata.distributions(name=name)), None) for name in _PACKAGES}
    versions = {name: package.version if package else None for name, package in found.items()}
    return {"python": platform.python_version(), **versions}
