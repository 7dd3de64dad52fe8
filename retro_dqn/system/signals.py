"""Ctrl-C, a hang-up and other signals ask a run to stop at a point where it can save."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import FrameType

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
def _handling(numbers: Iterable[int], handler: Callable[..., None]) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, handler) for number in numbers if is_main}
    try:
        yield
    finally:
        for number, restored in before.items():
            signal.signal(number, restored)


def interrupting() -> AbstractContextManager[None]:
    """Signals that would end the process at once act as Ctrl-C does, so that it tidies up."""
    return _handling(_fatal((signal.SIGTERM, *_IF_FATAL)), _interrupt)


class StopRequest:
    """While entered, the first signal is only noted. A second Ctrl-C interrupts at once."""

    def __init__(self) -> None:
        self.signal: int | None = None

    def __call__(self) -> bool:
        return self.signal is not None

    def _note(self, number: int, frame: FrameType | None) -> None:
        if self.signal is not None and number == signal.SIGINT:
            raise KeyboardInterrupt
        self.signal = self.signal or number

    def __enter__(self) -> "StopRequest":
        self._handlers = _handling((*_SIGNALS, *_fatal()), self._note)
        self._handlers.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        self._handlers.__exit__(None, None, None)
