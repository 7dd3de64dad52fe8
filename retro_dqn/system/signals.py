"""Ctrl-C, a hang-up and other signals ask a run to stop at a point where it can save."""

import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
# Left alone where they are ignored, as under nohup, or have a handler. Schedulers send the last.
_IF_FATAL = (signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2, signal.SIGXCPU)


class Signalled(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.number = number


def _interrupt(number: int, frame: FrameType | None) -> None:
    raise Signalled(number)


def _fatal(numbers: Iterable[int] = _IF_FATAL) -> list[int]:
    return [n for n in numbers if signal.getsignal(n) in (signal.SIG_DFL, _interrupt)]


@contextmanager
def interrupting() -> Iterator[None]:
    """Signals that would end the process at once act as Ctrl-C does, so that it tidies up."""
    is_main = threading.current_thread() is threading.main_thread()
    numbers = _fatal((signal.SIGTERM, *_IF_FATAL)) if is_main else []
    handlers = {number: signal.signal(number, _interrupt) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


class StopRequest:
    """While entered, the first signal is only noted. A second Ctrl-C interrupts at once."""

    def __init__(self) -> None:
        self.signal: int | None = None
        self._handlers: dict[int, Any] = {}

    def __call__(self) -> bool:
        return self.signal is not None

    def _note(self, number: int, frame: FrameType | None) -> None:
        if self.signal is not None and number == signal.SIGINT:
            raise KeyboardInterrupt
        self.signal = self.signal or number

    def __enter__(self) -> "StopRequest":
        if threading.current_thread() is threading.main_thread():
            self._handlers = {n: signal.signal(n, self._note) for n in (*_SIGNALS, *_fatal())}
        return self

    def __exit__(self, *exception: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
