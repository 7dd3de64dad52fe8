"""Stop a local Ray when the sweep's process ends. After a SIGKILL, Ray's agents would stay."""

import os
import select
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

_POLL_SECONDS = 0.5


@contextmanager
def watchdog(folder: str) -> Iterator[None]:
    """Kills the processes started inside the block when it ends, and deletes the folder."""
    older = [str(child.pid) for child in psutil.Process().children(recursive=True)]
    command = [sys.executable, __file__, folder, str(os.getpid()), *older]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True):
        yield


def _watch(folder: str, owner: psutil.Process, spared: set[int]) -> None:
    """A psutil.Process knows its start time, so a reused id is never signalled."""
    started: set[psutil.Process] = set()
    is_over = False
    while not is_over:
        is_over = bool(select.select([sys.stdin], [], [], _POLL_SECONDS)[0])
        for root in [owner, *started] if is_over else [owner]:
            with suppress(psutil.Error):
                started |= {p for p in root.children(recursive=True) if p.pid not in spared}
    for process in started:
        with suppress(psutil.Error):
            process.kill()
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    with suppress(psutil.NoSuchProcess):  # it ended before it started anything
        _watch(
            sys.argv[1], psutil.Process(int(sys.argv[2])), {os.getpid(), *map(int, sys.argv[3:])}
        )
