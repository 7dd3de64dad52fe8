"""Experiments on all cores. Each stands alone, so their number does not change an answer."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, TypeVar, get_type_hints

import numpy as np

from retro_dqn.emulation.emulator import Emulator
from retro_dqn.emulation.probe import PROBE_SECONDS
from retro_dqn.errors import UserError
from retro_dqn.experiments.cache import Cached
from retro_dqn.experiments.tracer import GameTracer, Tracer
from retro_dqn.integration.loader import Integration
from retro_dqn.integration.rom import Rom
from retro_dqn.integration.state import State
from retro_dqn.system.machine import usable_cores
from retro_dqn.workers.pool import Job, WorkerPool
from retro_dqn.workers.process import WorkerLost

T = TypeVar("T")

_MOST_WORKERS = 12  # few batches have more experiments
_HUNG_SECONDS = 180  # a whole game, the longest experiment, is 200 seconds of game time
_HUNG_SECONDS_WITH_A_GAME = 30  # those are short, and its Lua may loop


def _open(rom: Rom, state: State | None, game: Integration | None) -> Tracer:
    return GameTracer(game) if game else Tracer(Emulator(rom), state)


def _addresses(tracer: Tracer) -> np.ndarray:
    tracer.begin()
    return tracer.addresses


def _afresh(tracer: Tracer, experiment: Callable[..., T], *args: Any) -> T:
    tracer.held = {}
    return experiment(tracer, *args)


class TracerPool(WorkerPool):
    """With no state, experiments begin at power-on. With a game, they get a `GameTracer`."""

    def __init__(self, rom: Rom, state: State | None, game: Integration | None = None) -> None:
        self._size = min(usable_cores(), _MOST_WORKERS)
        super().__init__(self._size, _open, rom, state, game)
        self.console, self._rom, self._state = rom.console, rom, state
        self._seconds = _HUNG_SECONDS_WITH_A_GAME if game else _HUNG_SECONDS
        self.addresses = self.on_each(_addresses)[0]

    def on_each(self, function: Callable[..., T], *args: Any) -> list[T]:
        """`function(tracer, *args)` in every worker. It is to be quick."""
        return self.results(Job(function, args, PROBE_SECONDS, n) for n in range(self._size))

    def result(self, job: Job[T]) -> T:
        try:
            return super().result(job)
        except WorkerLost as lost:
            raise lost.blamed_on(
                (self._state or self._rom).path,
                "when it played this",
                "Is it of this console and game?" if self._state else "It cannot run this ROM.",
            ) from None

    def start(self, experiment: Callable[..., T], *args: Any) -> Job[T]:
        """`experiment(tracer, *args)`, whose answer `result` waits for."""
        return self.submit(Job(_afresh, (experiment, *args), self._seconds))

    def _submit_all(self, experiment: Callable[..., T], jobs: Iterable[tuple]) -> list[Job[T]]:
        return [self.start(experiment, *args) for args in jobs]

    def map(self, experiment: Callable[..., T], jobs: Iterable[tuple]) -> list[T]:
        """`experiment(tracer, *job)` for each job, in order."""
        return [*map(self.result, self._submit_all(experiment, jobs))]

    def call(self, experiment: Callable[..., T], *args: Any) -> T:
        return self.map(experiment, [args])[0]

    def surviving(self, experiment: Callable[..., T | None], jobs: Iterable[tuple]) -> list[T]:
        """For experiments that write to RAM, which can crash a core. Those give no result."""
        outcomes = map(self.outcome, self._submit_all(experiment, jobs))
        return [o for o in outcomes if o is not None and not isinstance(o, WorkerLost)]


def found_once(game: Integration, experiment: Callable[..., T], *args: object) -> T | None:
    """`experiment(a pool, game, *args)`, unless its answer is cached.

    None if the game fails. Playing it meets that failure too, and says more of it.
    """
    cached = Cached[T](game, get_type_hints(experiment)["return"], experiment.__name__, *args)
    if cached.is_known:
        return cached.answer
    with suppress(UserError), TracerPool(game.rom, game.states[0], game) as pool:
        return cached.keep(experiment(pool, game, *args))
    return None
