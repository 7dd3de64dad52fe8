"""When a lost worker is worth replacing."""

import logging
import time
from collections import deque
from collections.abc import Callable

from retro_dqn.errors import EnvFailure
from retro_dqn.workers.process import WorkerLost

log = logging.getLogger("retro_dqn")

MOST_RESTARTS, _WITHIN_MINUTES = 4, 10


class Restarts:
    def __init__(
        self,
        note: Callable[..., None] = lambda *_, **__: None,
        is_stopping: Callable[[], bool] = lambda: False,
    ) -> None:
        """`note(event, **details)` writes to a journal."""
        self._note, self._is_stopping = note, is_stopping
        self._times: deque[float] = deque(maxlen=MOST_RESTARTS)

    def allow(self, lost: WorkerLost) -> None:
        """Raises if it is not."""
        if self._is_stopping():  # a system that shuts down signals every process
            raise lost
        self._note("worker_lost", how=lost.how)
        now = time.monotonic()
        if len(self._times) == MOST_RESTARTS and now - self._times[0] < 60 * _WITHIN_MINUTES:
            fix = "The check command, with more --steps, may find the cause."
            raise EnvFailure(
                f"Emulator processes failed {MOST_RESTARTS + 1} times within {_WITHIN_MINUTES} "
                f"minutes, and the last {lost.how}. "
                + ("Does memory run out?" if lost.was_killed else fix)
            )
        self._times.append(now)
        log.warning("An emulator process %s. It is restarted.", lost.how)
