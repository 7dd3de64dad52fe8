"""An object that lives in a child process, where a crash or a hang cannot take us with it.

The child is a fresh interpreter that never imports the caller's script, so notebooks and scripts
with no __main__ guard work. Pickles pass only between the two, over a private socket.
"""

import fcntl
import os
import pickle
import signal
import socket
import subprocess
import sys
import traceback
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from retro_dqn.errors import UserError

_START_SECONDS = 120.0
# Its own process group keeps Ctrl-C for the parent, which must save first. The factory's module is
# imported at once: left to the unpickling, it would hold up a parent that sends a large state.
_BOOT = (
    "import os, sys; os.setpgid(0, 0); sys.path[:] = sys.argv[4:]; __import__(sys.argv[3]);"
    "from retro_dqn.envs.child import serve; serve(int(sys.argv[1]), int(sys.argv[2]))"
)
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}


class ChildLost(UserError):
    """The process crashed or hung; `how` says which, in words that follow "the emulator"."""

    def __init__(self, how: str) -> None:
        super().__init__(how)
        self.how = how

    def __str__(self) -> str:
        return f"An emulator process {self.how}. 'retro-dqn check' may find the cause."


def _end(owner: int, process: subprocess.Popen[bytes], *files: Any) -> None:
    if os.getpid() == owner:  # not in a fork of the owner
        process.kill()
        process.wait()
    for file in files:
        file.close()


class Child:
    """Builds `factory(*args)` in a new process, and calls its methods there."""

    def __init__(self, factory: Callable[..., Any], *args: Any, fds: Sequence[int] = ()) -> None:
        self._socket, theirs = socket.socketpair()
        lifeline, our_end = os.pipe()
        arguments = [str(theirs.fileno()), str(lifeline), factory.__module__, *sys.path]
        with theirs, os.fdopen(lifeline):
            self._process = subprocess.Popen(
                [sys.executable, "-c", _BOOT, *arguments],
                pass_fds=(theirs.fileno(), lifeline, *fds),
                stdin=subprocess.DEVNULL,
                stdout=2,  # a core's or a script's prints must not spoil --json
                env=os.environ | _ONE_THREAD,
            )
        self._replies = self._socket.makefile("rb")
        files = (self._replies, self._socket, os.fdopen(our_end, "wb"))
        self.close = weakref.finalize(self, _end, os.getpid(), self._process, *files)
        # Sent at the first use, so that several children start side by side.
        self._build: tuple[Any, ...] | None = (factory, args)
        self._unanswered = 0

    @property
    def pid(self) -> int:
        return self._process.pid

    def __enter__(self) -> "Child":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def begin_building(self) -> None:
        if self._build:
            self._socket.settimeout(_START_SECONDS)
            self._write(self._build)
            self._build = None
            self._built = False

    def wait_until_built(self, seconds: float = _START_SECONDS) -> None:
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
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(2)
        self.close()
        status = self._process.returncode
        if status < 0:
            return f"died of signal {-status} ({signal.strsignal(-status)})"
        return f"exited with status {status}"


def _die_with_parent(lifeline: int) -> None:
    """The kernel sends SIGIO when the pipe's other end closes, which ends even a Lua loop."""
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def serve(connection_fd: int, lifeline: int) -> None:
    _die_with_parent(lifeline)
    connection = socket.socket(fileno=connection_fd)
    requests = connection.makefile("rb")
    target = None
    with suppress(ConnectionError):
        while requests.peek(1):
            error: Exception | None = None
            result = None
            try:
                what, args = pickle.load(requests)
                if target is None:
                    target = what(*args)
                else:
                    result = getattr(target, what)(*args)
            except UserError as failure:
                error = failure
            except Exception:
                error = RuntimeError(f"in a child process:\n{traceback.format_exc()}")
            connection.sendall(pickle.dumps((error, result), pickle.HIGHEST_PROTOCOL))
    os._exit(0)  # some cores crash as they are unloaded
