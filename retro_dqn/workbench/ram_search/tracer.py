"""An emulator to experiment on: it records play, goes back to any moment, and edits RAM."""

import random
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from retro_dqn.envs.emulator import Emulator
from retro_dqn.envs.ram import work_ram_addresses
from retro_dqn.integration.consoles import Console
from retro_dqn.integration.rom import Rom
from retro_dqn.integration.state import State
from retro_dqn.workbench.ram_search.numbers import INVALID, Place

FRAMES_PER_SAMPLE = 4
DIRECTIONS = ("LEFT", "RIGHT", "UP", "DOWN")

_SAMPLES_PER_SNAPSHOT = 32
_MENU_BUTTONS = {"START", "SELECT", "MODE", "PAUSE", "RESET", "RUN", "C-MODE"}


@dataclass(frozen=True)
class RamTrace:
    """RAM through a stretch of play, as its first contents and each byte's later changes.

    Sample 0 is the start, and `inputs[n]` leads from sample n to sample n + 1.
    """

    start: np.ndarray
    samples: np.ndarray
    offsets: np.ndarray
    changes: np.ndarray
    length: int
    inputs: np.ndarray
    snapshots: Sequence[bytes] = ()

    def columns(self, offsets: np.ndarray) -> np.ndarray:
        """These sorted offsets' bytes at every sample: uint8 [sample, offset]."""
        near = np.flatnonzero((self.offsets >= offsets[0]) & (self.offsets <= offsets[-1]))
        column = np.searchsorted(offsets, self.offsets[near])
        wanted = (offsets[column] == self.offsets[near]) & (self.samples[near] < self.length)
        table = np.zeros((self.length, len(offsets)), np.uint8)
        table[0] = self.start[offsets]
        table[self.samples[near[wanted]], column[wanted]] = self.changes[near[wanted]]
        return np.cumsum(table, axis=0, dtype=np.uint8)

    def cut(self, length: int) -> "RamTrace":
        return replace(self, length=min(length, self.length))


class _TraceWriter:
    def __init__(self, start: np.ndarray) -> None:
        self._start = self._last = start
        self._offsets = [np.zeros(0, np.int32)]
        self._changes = [np.zeros(0, np.uint8)]

    def add(self, memory: np.ndarray) -> None:
        offsets = np.flatnonzero(memory != self._last).astype(np.int32)
        self._offsets.append(offsets)
        self._changes.append(memory[offsets] - self._last[offsets])
        self._last = memory

    def finish(self, inputs: np.ndarray, snapshots: Sequence[bytes] = ()) -> RamTrace:
        length = len(self._offsets)
        samples = np.repeat(np.arange(length, dtype=np.int32), list(map(len, self._offsets)))
        offsets, changes = np.concatenate(self._offsets), np.concatenate(self._changes)
        return RamTrace(self._start, samples, offsets, changes, length, inputs, snapshots)


def action_buttons(console: Console) -> list[str]:
    return [b for b in console.buttons if b and b not in DIRECTIONS and b not in _MENU_BUTTONS]


def random_inputs(
    console: Console, samples: int, seed: int, buttons: Sequence[str], towards: str | None = None
) -> np.ndarray:
    """Stretches of moving and tapping, as a person plays: uint8 [sample, button].

    `towards` favours one direction, which is how play gets near to an opponent.
    """
    rng = random.Random(seed)
    inputs = np.zeros((samples, len(console.buttons)), np.uint8)
    start = 0
    while start < samples:
        stop = start + rng.randint(2, 14)
        direction = rng.choice([*DIRECTIONS, None, None, *[towards] * 8 * bool(towards)])
        if direction:
            inputs[start:stop, console.buttons.index(direction)] = 1
        if buttons and rng.random() < 0.8:
            inputs[start:stop:2, console.buttons.index(rng.choice(buttons))] = 1
        start = stop
    return inputs


class RamTracer:
    def __init__(self, rom: Rom, state: State) -> None:
        self.console = rom.console
        self.emulator = Emulator(rom)
        self._state = state
        self.memory = self.emulator.work_bytes
        self.addresses = work_ram_addresses(self.emulator)  # of each byte of `memory()`

    def offsets_of(self, place: Place) -> np.ndarray | None:
        offsets = np.searchsorted(self.addresses, place.span).clip(max=len(self.addresses) - 1)
        return offsets if (self.addresses[offsets] == place.span).all() else None

    def read(self, place: Place) -> int:
        if self.offsets_of(place) is None:
            return INVALID
        data = np.array([self.emulator.peek(address, "|u1") for address in place.span], np.uint8)
        return int(place.type.decode(data, np.array([0]))[0])

    def write(self, place: Place, value: int) -> None:
        self.emulator.poke(place.address, str(place.type), value)

    def series(self, trace: RamTrace, place: Place) -> np.ndarray:
        offsets = self.offsets_of(place)
        assert offsets is not None
        return place.type.decode(trace.columns(offsets), np.array([0]))[:, 0]

    def play(self, inputs: np.ndarray) -> None:
        for buttons in inputs:
            self.emulator.press(buttons)
            for _ in range(FRAMES_PER_SAMPLE):
                self.emulator.run_frame()

    def idle_inputs(self, samples: int) -> np.ndarray:
        return np.zeros((samples, len(self.console.buttons)), np.uint8)

    def restore(self, snapshot: bytes) -> None:
        self.emulator.restore(replace(self._state, data=snapshot))

    def begin(self, state: State | None = None) -> None:
        self.emulator.restore_verified(state or self._state)
        self.emulator.run_frame()

    def record(self, inputs: np.ndarray) -> RamTrace:
        self.begin()
        writer, snapshots = _TraceWriter(self.memory()), []
        for sample in range(len(inputs)):
            if sample % _SAMPLES_PER_SNAPSHOT == 0:
                snapshots.append(zlib.compress(self.emulator.snapshot(), 1))
            self.play(inputs[sample : sample + 1])
            writer.add(self.memory())
        return writer.finish(inputs, snapshots)

    def record_states(self, states: Sequence[State]) -> RamTrace:
        """One sample for each state."""
        self.begin(states[0])
        writer = _TraceWriter(self.memory())
        for state in states[1:]:
            self.begin(state)
            writer.add(self.memory())
        return writer.finish(self.idle_inputs(0))

    def snapshot_at(self, trace: RamTrace, sample: int) -> bytes:
        saved = sample // _SAMPLES_PER_SNAPSHOT
        self.restore(zlib.decompress(trace.snapshots[saved]))
        self.play(trace.inputs[saved * _SAMPLES_PER_SNAPSHOT : sample])
        return self.emulator.snapshot()
