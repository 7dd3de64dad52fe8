"""An object that lives in a worker process, where a crash or a hang cannot take us with it.

Pickles pass only between the two, over a private socket.
"""

import os
import signal
import socket
import struct
import sys
import traceback
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from retro_dqn.errors import EnvFailure, FileError, UserError
from retro_dqn.workers.fork_server import START_SECONDS, Fork

_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP, signal.SIGINT)
_AFTER_A_KILL = (
    "Something else ended it, as the system does when memory runs out. Give the command again."
)


class WorkerLost(EnvFailure):
    """The process crashed or hung; `how` says which, in words that follow "the emulator"."""

    def __init__(self, how: str, was_killed: bool = False) -> None:
        super().__init__(how, was_killed)
        self.how, self.was_killed = how, was_killed

    def __str__(self) -> str:
        fix = _AFTER_A_KILL if self.was_killed else "The check command may find the cause."
        return f"An emulator process {self.how}. {fix}"

    def blamed_on(self, file: Path | str, when: str, fix: str) -> UserError:
        """No file is at fault for a kill."""
        return (
            self if self.was_killed else FileError(file, f"the emulator {self.how} {when}. {fix}")
        )


def limit_waits(connection: socket.socket, seconds: float) -> None:
    """The kernel keeps the limit, so a blocking call stays one system call."""
    connection.setblocking(True)
    limit = struct.pack("ll", *divmod(round(seconds * 1e6), 10**6))
    for direction in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
        connection.setsockopt(socket.SOL_SOCKET, direction, limit)


def _end(process: Fork, connection: Connection) -> None:
    process.end()
    connection.close()


class WorkerProcess:
    """Builds `factory(*args, *fds)` in a new process, and calls its methods there.

    If the object has `work_until_readable(fd)`, that runs between calls.
    """

    def __init__(self, factory: Callable[..., Any], *args: Any, fds: Sequence[int] = ()) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            theirs.setblocking(True)
            self._process = Fork([theirs.fileno(), *fds])
        limit_waits(ours, START_SECONDS)
        self.connection = Connection(ours.detach())
        self.close = weakref.finalize(self, _end, self._process, self.connection)
        self._unanswered, self.is_ready = 0, False
        self._write((Path.cwd(), sys.path))
        self._write((factory, args))

    @property
    def pid(self) -> int | None:
        return self._process.pid

    def __enter__(self) -> "WorkerProcess":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _write(self, message: object) -> None:
        with suppress(OSError):  # receive() reports the death
            self.connection.send(message)

    def _read(self, seconds: float) -> Any:
        try:
            if self.connection.poll(seconds):
                return self.connection.recv()
        except (EOFError, OSError):
            raise self.died() from None
        raise self.hung(seconds)

    def wait_until_ready(self) -> None:
        self.is_ready = self.is_ready or self._read(START_SECONDS)

    def send(self, method: str | Callable[..., Any], *args: Any) -> None:
        """A method's name, or a function that takes the object first."""
        self._unanswered += 1
        self._write((method, args))

    def receive(self, seconds: float) -> Any:
        """The latest call's result. Answers that an interrupt left unread are dropped."""
        self.wait_until_ready()
        while self._unanswered:
            error, result = self._read(seconds)
            self._unanswered -= 1
        if error:
            raise error
        return result

    def call(self, method: str | Callable[..., Any], *args: Any, seconds: float = 60) -> Any:
        self.send(method, *args)
        return self.receive(seconds)

    def hung(self, seconds: float) -> WorkerLost:
        self.close()
        return WorkerLost(f"gave no answer for {seconds:g} seconds")

    def died(self) -> WorkerLost:
        self.close()
        status = self._process.status
        if status is None:
            return WorkerLost("was killed", True)
        if status < 0:
            how = f"died of signal {-status} ({signal.strsignal(-status)})"
            return WorkerLost(how, -status in _FROM_OUTSIDE)
        return WorkerLost(f"exited with status {status}")


def _attempt(function: Callable[..., Any], *args: Any) -> tuple[Exception | None, Any]:
    try:
        return None, function(*args)
    except UserError as error:
        return error, None
    except Exception:
        return RuntimeError(f"in a worker process:\n{traceback.format_exc()}"), None


def serve(connection_fd: int, *fds: int) -> None:
    def build() -> Any:
        factory, args = connection.recv()
        return factory(*args, *fds)

    def answer() -> Any:
        method, args = connection.recv()
        if failure:
            raise failure
        return getattr(target, method)(*args) if isinstance(method, str) else method(target, *args)

    connection = Connection(connection_fd)
    with suppress(ConnectionError, EOFError):
        folder, sys.path[:] = connection.recv()
        os.chdir(folder)
        failure, target = _attempt(build)
        connection.send(True)
        while True:
            if hasattr(target, "work_until_readable"):
                target.work_until_readable(connection_fd)
            connection.send(_attempt(answer))
    os._exit(0)  # some cores crash as they are unloaded
