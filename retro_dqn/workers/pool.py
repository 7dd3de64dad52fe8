"""Jobs on several worker processes, each of which holds one object, such as an emulator.

Not Pebble or concurrent.futures: multiprocessing's workers run the caller's script again (seen
with Pebble 5.2), so `retro_dqn.train(...)` would need a `__main__` guard.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from multiprocessing.connection import wait
from typing import Any, Generic, TypeVar, cast

from retro_dqn.workers.process import WorkerLost, WorkerProcess
from retro_dqn.workers.restarts import Restarts

T = TypeVar("T")
_Pool = TypeVar("_Pool", bound="WorkerPool")


@dataclass(eq=False)
class Job(Generic[T]):
    """`function(the worker's object, *args)`. After `seconds` with no answer, it has hung."""

    function: Callable[..., T]
    args: tuple[Any, ...]
    seconds: float
    worker: int | None = None  # any


class WorkerPool:
    """Each worker holds `factory(*args)`. A job whose worker was killed from outside runs again.

    With `retries_crashes`, so does one that crashed or hung.
    """

    def __init__(
        self,
        size: int,
        factory: Callable[..., Any],
        *args: Any,
        jobs_per_worker: float = math.inf,
        retries_crashes: bool = False,
    ) -> None:
        self._recipe, self._jobs_per_worker = (factory, *args), jobs_per_worker
        self._restarts, self._retries_crashes = Restarts(), retries_crashes
        self._workers = [WorkerProcess(*self._recipe) for _ in range(size)]
        self._jobs_done = [0] * size
        self._waiting: list[Job] = []
        self._running: dict[int, Job] = {}
        self._outcomes: dict[Job, Any] = {}

    def __enter__(self: _Pool) -> _Pool:
        return self

    def __exit__(self, *exception: object) -> None:
        for worker in self._workers:
            worker.close()

    def submit(self, job: Job[T]) -> Job[T]:
        self._waiting.append(job)
        self._send_waiting()
        return job

    def outcome(self, job: Job[T]) -> T | WorkerLost:
        """Wait for a submitted job. An exception that it raises ends the pool's use."""
        while job not in self._outcomes:
            self._receive()
            self._send_waiting()
        return self._outcomes.pop(job)

    def results(self, jobs: Iterable[Job[T]]) -> list[T]:
        """Run them side by side."""
        return [self.result(job) for job in [*map(self.submit, jobs)]]

    def result(self, job: Job[T]) -> T:
        if isinstance(outcome := self.outcome(job), WorkerLost):
            raise outcome
        return outcome

    def _send_waiting(self) -> None:
        for index, worker in enumerate(self._workers):
            job = next((job for job in self._waiting if job.worker in (None, index)), None)
            if job and index not in self._running:
                self._waiting.remove(job)
                self._running[index] = job
                worker.send(job.function, *job.args)

    def _receive(self) -> None:
        busy = {self._workers[index].connection: index for index in self._running}
        seconds = max(job.seconds for job in self._running.values())
        readable = cast(list[Any], wait(busy, seconds))
        for index in map(busy.__getitem__, readable or busy):
            worker, job = self._workers[index], self._running[index]
            try:
                if not worker.is_ready:
                    worker.wait_until_ready()
                    continue
                if not readable:
                    raise worker.hung(seconds)
                self._outcomes[job] = worker.receive(0)
                self._jobs_done[index] += 1
                if self._jobs_done[index] >= self._jobs_per_worker:
                    self._replace(index)
            except WorkerLost as lost:
                self._replace(index)
                if lost.was_killed or self._retries_crashes:
                    self._restarts.allow(lost)
                    self._waiting.insert(0, job)
                else:
                    self._outcomes[job] = lost
            del self._running[index]

    def _replace(self, index: int) -> None:
        self._workers[index].close()
        self._workers[index], self._jobs_done[index] = WorkerProcess(*self._recipe), 0


def run_in_worker(
    factory: Callable[..., Any], recipe: Any, function: Callable[..., T], *args: Any, seconds: float
) -> T:
    """`function(factory(recipe), *args)`, in a process of its own."""
    with WorkerPool(1, factory, recipe) as pool:
        return pool.results([Job(function, args, seconds)])[0]
