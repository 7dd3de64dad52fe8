"""A process that imports the emulator's modules once, and forks every worker from there.

A worker then starts in milliseconds, and shares those modules' memory. The server is a fresh
interpreter with no threads. Unlike multiprocessing's, it never runs the caller's script.
"""

import ctypes
import fcntl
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
from typing import IO, Any

from retro_dqn.system.machine import allow_open_files

START_SECONDS = 120.0
OPEN_FILES = 4096
# Its own process group keeps Ctrl-C for the owner, which must save first.
_BOOT = (
    "import gc, os, sys; gc.disable(); os.setpgid(0, 0); sys.path[:] = sys.argv[3:];"
    "import retro_dqn.envs.vector.vector_env;"
    "from retro_dqn.workers import fork_server, process;"
    "fork_server.serve(*map(int, sys.argv[1:3]), process.serve)"
)
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
_MOST_FDS = 16


def _end_server(
    owner: int, process: subprocess.Popen[bytes], *files: socket.socket | IO[bytes]
) -> None:
    if os.getpid() == owner:  # not in a fork of the owner
        process.kill()
        process.wait()
    for file in files:
        file.close()


class _ForkServer:
    def __init__(self) -> None:
        allow_open_files(OPEN_FILES)  # before the server inherits the limit
        self._owner = os.getpid()
        self.orders, theirs = socket.socketpair()
        self.orders.settimeout(START_SECONDS)
        lifeline, our_end = os.pipe()
        with theirs, os.fdopen(lifeline):
            theirs.setblocking(True)
            fds = [theirs.fileno(), lifeline]
            self._process = subprocess.Popen(
                [sys.executable, "-c", _BOOT, *map(str, fds), *sys.path],
                pass_fds=fds,
                stdin=subprocess.DEVNULL,
                stdout=2,  # a core's or a script's prints must not spoil --json
                env=os.environ | _ONE_THREAD,
            )
        files = self.orders, os.fdopen(our_end, "wb")
        weakref.finalize(self, _end_server, self._owner, self._process, *files)

    @property
    def is_usable(self) -> bool:
        return os.getpid() == self._owner and self._process.poll() is None


_server: _ForkServer | None = None
_server_lock = threading.Lock()


def _usable_server() -> _ForkServer:
    global _server
    if not (_server and _server.is_usable):
        _server = _ForkServer()
    return _server


def start_early() -> None:
    """So that its imports run beside the caller's own."""
    with _server_lock:
        _usable_server()


class Fork:
    """A new process, which is handed these file descriptors."""

    def __init__(self, fds: Sequence[int]) -> None:
        self._owner = os.getpid()
        # On this the server writes the process's id, and once told to end it, its exit status.
        self._control, theirs = socket.socketpair()
        self._control.settimeout(START_SECONDS)
        self._lines = self._control.makefile("rb")
        self._reports: list[int] = []
        # The server's death shows as the worker's.
        with theirs, _server_lock, suppress(ConnectionError, TimeoutError):
            server = _usable_server()
            self._server: _ForkServer | None = server  # whose end would be its workers'
            socket.send_fds(server.orders, [b"f"], [theirs.fileno(), *fds])
            server.orders.recv(1)  # macOS can lose a socket that is closed while in transit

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
        self._server = None


def _tell(control: int, number: int) -> None:
    with suppress(OSError):
        os.write(control, b"%d\n" % number)


def _signal_when_closed(lifeline: int) -> None:
    """The kernel sends SIGIO to the server's process group when the pipe's other end closes."""
    signal.signal(signal.SIGIO, signal.SIG_IGN)  # the server stays to reap its workers
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def _exit_on_sigio() -> None:
    """In C, which ends even a Lua loop. The signal's default is to exit on Linux alone."""
    libc = ctypes.CDLL(None)
    libc.signal(signal.SIGIO, libc._exit)


def serve(orders_fd: int, lifeline: int, run_worker: Callable[..., Any]) -> None:
    """A worker is reaped only when its owner lets go of it, so its id is never another's."""
    os.chdir("/")
    _signal_when_closed(lifeline)
    gc.freeze()  # a collection would write to every shared page
    gc.enable()  # it was off for the imports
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
            with suppress(OSError):
                orders.send(b"k")
            if not (pid := os.fork()):
                try:
                    _exit_on_sigio()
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
