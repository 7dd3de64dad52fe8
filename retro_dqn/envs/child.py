"""An object that lives in a child process, where a crash or a hang cannot take us with it.

Pickles pass only between the two, over a private socket.
"""

import fcntl
import os
import pickle
import signal
import socket
import sys
import traceback
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from retro_dqn.envs.nursery import START_SECONDS, Fork
from retro_dqn.errors import UserError


class ChildLost(UserError):
    """The process crashed or hung; `how` says which, in words that follow "the emulator"."""

    def __init__(self, how: str) -> None:
        super().__init__(how)
        self.how = how

    def __str__(self) -> str:
        return f"An emulator process {self.how}. 'retro-dqn check' may find the cause."


def _end(process: Fork, *files: Any) -> None:
    process.end()
    for file in files:
        file.close()


class Child:
    """Builds `factory(*args, *fds)` in a new process, and calls its methods there."""

    def __init__(self, factory: Callable[..., Any], *args: Any, fds: Sequence[int] = ()) -> None:
        self._socket, theirs = socket.socketpair()
        lifeline, our_end = os.pipe()
        with theirs, os.fdopen(lifeline):
            self._process = Fork([theirs.fileno(), lifeline, *fds])
        self._replies = self._socket.makefile("rb")
        files = (self._replies, self._socket, os.fdopen(our_end, "wb"))
        self.close = weakref.finalize(self, _end, self._process, *files)
        # Sent at the first use, so that several children start side by side.
        self._build: tuple[Any, ...] | None = (factory, args)
        self._unanswered = 0

    @property
    def pid(self) -> int | None:
        return self._process.pid

    def __enter__(self) -> "Child":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def begin_building(self) -> None:
        if self._build:
            self._socket.settimeout(START_SECONDS)
            with suppress(ConnectionError):
                self._socket.sendall(pickle.dumps((Path.cwd(), sys.path)))
            self._write(self._build)
            self._build = None
            self._built = False

    def wait_until_built(self, seconds: float = START_SECONDS) -> None:
        self.begin_building()
        if not self._built:
            self.receive(seconds)
            self._built = True

    def _write(self, message: object) -> None:
        self._unanswered += 1
        with suppress(ConnectionError):  # receive() reports the death
            self._socket.sendall(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))

    def send(self, method: str, *args: Any) -> None:
        self.wait_until_built()
        self._write((method, args))

    def receive(self, seconds: float) -> Any:
        """The latest call's result. Answers that an interrupt left unread are dropped."""
        if self._socket.gettimeout() != seconds:
            self._socket.settimeout(seconds)
        while True:
            try:
                error, result = pickle.load(self._replies)
            except TimeoutError:
                self.close()
                raise ChildLost(f"gave no answer for {seconds:g} seconds") from None
            except (EOFError, ConnectionError, pickle.UnpicklingError):
                raise ChildLost(self._cause_of_death()) from None
            self._unanswered -= 1
            if not self._unanswered:
                break
        if error:
            raise error
        return result

    def call(self, method: str, *args: Any, seconds: float = 60) -> Any:
        self.send(method, *args)
        return self.receive(seconds)

    def _cause_of_death(self) -> str:
        self.close()
        status = self._process.status
        if status is None:
            return "was killed"
        if status < 0:
            return f"died of signal {-status} ({signal.strsignal(-status)})"
        return f"exited with status {status}"


def _die_with_parent(lifeline: int) -> None:
    """The kernel sends SIGIO when the pipe's other end closes, which ends even a Lua loop."""
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def serve(connection_fd: int, lifeline: int, *fds: int) -> None:
    _die_with_parent(lifeline)
    connection = socket.socket(fileno=connection_fd)
    requests = connection.makefile("rb")
    target = None
    with suppress(ConnectionError, EOFError):
        folder, sys.path[:] = pickle.load(requests)
        os.chdir(folder)
        while requests.peek(1):
            error: Exception | None = None
            result = None
            try:
                what, args = pickle.load(requests)
                if target is None:
                    target = what(*args, *fds)
                else:
                    result = getattr(target, what)(*args)
            except UserError as failure:
                error = failure
            except Exception:
                error = RuntimeError(f"in a child process:\n{traceback.format_exc()}")
            connection.sendall(pickle.dumps((error, result), pickle.HIGHEST_PROTOCOL))
    os._exit(0)  # some cores crash as they are unloaded
