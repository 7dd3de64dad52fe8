"""Experiments on all cores. Each stands alone, so their number does not change an answer."""

from collections.abc import Callable, Iterable
from multiprocessing.connection import wait
from typing import Any, TypeVar

import numpy as np

from retro_dqn.emulation.probe import PROBE_SECONDS
from retro_dqn.errors import UserError
from retro_dqn.finder.tracer import Tracer
from retro_dqn.integration.rom import Rom
from retro_dqn.integration.state import State
from retro_dqn.system.machine import usable_cores
from retro_dqn.workers.process import WorkerLost, WorkerProcess
from retro_dqn.workers.restarts import Restarts

T = TypeVar("T")

_MOST_WORKERS = 12
_HUNG_SECONDS = 180


def _addresses(tracer: Tracer) -> np.ndarray:
    tracer.begin()
    return tracer.addresses


class TracerPool:
    def __init__(self, rom: Rom, state: State | None) -> None:
        self.console, self.frames = rom.console, 0
        self._rom, self._state, self._restarts = rom, state, Restarts()
        self._workers = [self._start() for _ in range(min(usable_cores(), _MOST_WORKERS))]

    def _start(self) -> WorkerProcess:
        while True:
            worker = WorkerProcess(Tracer, self._rom, self._state)
            try:
                self.addresses: np.ndarray = worker.call("run", _addresses, seconds=PROBE_SECONDS)[
                    0
                ]
                return worker
            except WorkerLost as lost:
                if not lost.was_killed:
                    raise self._failure(lost) from None
                self._restarts.allow(lost)

    def _failure(self, lost: WorkerLost) -> UserError:
        return lost.blamed_on(
            self._state.path if self._state else self._rom.path,
            "when it played this",
            "Is it of this console and game?" if self._state else "It cannot run this ROM.",
        )

    def __enter__(self) -> "TracerPool":
        return self

    def __exit__(self, *exception: object) -> None:
        for worker in self._workers:
            worker.close()

    def _run(self, experiment: Callable[..., T], jobs: list[tuple]) -> list[T | WorkerLost]:
        results: dict[int, T | WorkerLost] = {}
        waiting, running = list(enumerate(jobs))[::-1], dict[int, int]()
        while waiting or running:
            for index, worker in enumerate(self._workers):
                if waiting and index not in running:
                    running[index], args = waiting.pop()
                    worker.send("run", experiment, *args)
            by_connection: dict[Any, int] = {self._workers[i].connection: i for i in running}
            ready = wait(by_connection, _HUNG_SECONDS)
            for connection in ready or by_connection:
                index = by_connection[connection]
                job = running.pop(index)
                try:
                    if not ready:
                        raise self._workers[index].hung(_HUNG_SECONDS)
                    results[job], frames = self._workers[index].receive(0)
                    self.frames += frames
                except WorkerLost as lost:
                    results[job], self._workers[index] = lost, self._start()
                    if lost.was_killed:  # which says nothing of the experiment
                        self._restarts.allow(lost)
                        waiting.append((job, jobs[job]))
        return [results[job] for job in range(len(jobs))]

    def map(self, experiment: Callable[..., T], jobs: Iterable[tuple]) -> list[T]:
        """`experiment(tracer, *job)` for each job, in order."""
        results = self._run(experiment, list(jobs))
        for result in results:
            if isinstance(result, WorkerLost):
                raise self._failure(result)
        return [result for result in results if not isinstance(result, WorkerLost)]

    def surviving(self, experiment: Callable[..., T | None], jobs: Iterable[tuple]) -> list[T]:
        """For experiments that write to RAM, which can crash a core. Those give no result."""
        results = self._run(experiment, list(jobs))
        return [r for r in results if r is not None and not isinstance(r, WorkerLost)]
