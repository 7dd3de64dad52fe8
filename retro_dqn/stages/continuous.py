"""Play from the first state with no snapshot between, as a movie does."""

from contextlib import ExitStack

import numpy as np

from retro_dqn.emulation.emulator import Emulator
from retro_dqn.emulation.probe import seconds_for
from retro_dqn.integration.rom import Rom
from retro_dqn.integration.state import State
from retro_dqn.stages import routes
from retro_dqn.workers.pool import Job, WorkerPool


def _at(rom: Rom, state: State) -> Emulator:
    emulator = Emulator(rom)
    emulator.restore_verified(state)
    return emulator


def _play(emulator: Emulator, inputs: np.ndarray) -> bytes:
    emulator.play(inputs)
    return emulator.zeroed_snapshot()


class ContinuousPlay(ExitStack):
    """Some games go on differently from a snapshot, so each stage starts where this leads."""

    def __init__(self, rom: Rom, state: State) -> None:
        super().__init__()
        self._rom, self._state = rom, state
        self._played: bytes | None = None

    def snapshot_after(self, route: bytes) -> bytes:
        """Of a route from the first state. One that goes on from the last costs only the rest."""
        if self._played is None or not route.startswith(self._played):
            self.close()
            self._pool = self.enter_context(WorkerPool(1, _at, self._rom, self._state))
            self._played = b""
        inputs = routes.unpack(route[len(self._played) :], len(self._rom.console.buttons))
        self._played = route
        return self._pool.results([Job(_play, (inputs,), seconds_for(len(inputs)))])[0]
