"""A process that imports the emulator's modules once, and forks every worker from there.

A worker then starts in milliseconds, and shares those modules' memory. The server is a fresh
interpreter with no threads. Unlike multiprocessing's, it never runs the caller's script.
"""

import gc
import os
import select
import signal
import socket
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

START_SECONDS = 120.0
# Its own process group keeps Ctrl-C for the owner, which must save first.
_BOOT = (
    "import os, sys; os.setpgid(0, 0); sys.path[:] = sys.argv[2:];"
    "import retro_dqn.envs.vector.vector_env; from retro_dqn.envs import fork_server, process;"
    "fork_server.serve(int(sys.argv[1]), process.serve)"
)
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
_MOST_FDS = 16


def _end_server(owner: int, process: subprocess.Popen[bytes], orders: socket.socket) -> None:
    if os.getpid() == owner:  # not in a fork of the owner
        process.kill()
        process.wait()
    orders.close()


class _ForkServer:
    def __init__(self) -> None:
        self._owner = os.getpid()
        self.orders, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-c", _BOOT, str(theirs.fileno()), *sys.path],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=2,  # a core's or a script's prints must not spoil --json
                env=os.environ | _ONE_THREAD,
            )
        weakref.finalize(self, _end_server, self._owner, self._process, self.orders)

    @property
    def is_usable(self) -> bool:
        return os.getpid() == self._owner and self._process.poll() is None


_server: _ForkServer | None = None
_server_lock = threading.Lock()


class Fork:
    """A new process, which is handed these file descriptors."""

    def __init__(self, fds: Sequence[int]) -> None:
        global _server
        self._owner = os.getpid()
        # On this the server writes the process's id, and once told to end it, its exit status.
        self._control, theirs = socket.socketpair()
        self._control.settimeout(START_SECONDS)
        self._lines = self._control.makefile("rb")
        self._reports: list[int] = []
        with theirs, _server_lock, suppress(ConnectionError):  # its death shows as the worker's
            if not (_server and _server.is_usable):
                _server = _ForkServer()
            socket.send_fds(_server.orders, [b"f"], [theirs.fileno(), *fds])

    def _report(self, index: int) -> int | None:
        with suppress(OSError, ValueError):  # the server is gone
            while len(self._reports) <= index:
                self._reports.append(int(self._lines.readline()))
            return self._reports[index]
        return None

    @property
    def pid(self) -> int | None:
        return self._report(0)

    @property
    def status(self) -> int | None:
        """After `end`, as subprocess gives it."""
        return self._report(1)

    def end(self) -> None:
        if os.getpid() == self._owner:
            with suppress(OSError):
                self._control.shutdown(socket.SHUT_WR)
            self._report(1)
        self._lines.close()
        self._control.close()


def _tell(control: int, number: int) -> None:
    with suppress(OSError):
        os.write(control, b"%d\n" % number)


def serve(orders_fd: int, run_worker: Callable[..., Any]) -> None:
    """A worker is reaped only when its owner lets go of it, so its id is never another's."""
    os.chdir("/")
    gc.freeze()  # a collection would write to every shared page
    orders, events = socket.socket(fileno=orders_fd), select.poll()
    events.register(orders, select.POLLIN)
    pids: dict[int, int] = {}
    while True:
        ready = events.poll()[0][0]
        if ready in pids:
            pid = pids.pop(ready)
            os.kill(pid, signal.SIGKILL)
            _tell(ready, os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
            events.unregister(ready)
            os.close(ready)
        elif received := socket.recv_fds(orders, 1, _MOST_FDS)[1]:
            control, *fds = received
            if not (pid := os.fork()):
                try:
                    for fd in (orders.detach(), control, *pids):
                        os.close(fd)
                    run_worker(*fds)
                finally:
                    os._exit(1)
            for fd in fds:
                os.close(fd)
            pids[control] = pid
            events.register(control, select.POLLIN)
            _tell(control, pid)
        else:  # the owner is dead
            for pid in pids.values():
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
            os._exit(0)
