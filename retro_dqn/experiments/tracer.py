"""An emulator to experiment on: from a snapshot, write to RAM, press buttons, and look."""

import zlib
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from retro_dqn.archive.deltas import DeltaCoder
from retro_dqn.emulation.emulator import Emulator
from retro_dqn.emulation.scoring import make_scorer
from retro_dqn.experiments.inputs import FRAMES_PER_SAMPLE
from retro_dqn.experiments.numbers import INVALID, Place
from retro_dqn.integration.loader import Integration
from retro_dqn.integration.state import Snapshot, State

T = TypeVar("T")
Writes = Mapping[Place, int]


@dataclass(frozen=True)
class Moment:
    """A point of recorded play: `lead` reaches it from a packed snapshot, and `inputs` go on."""

    snapshot: bytes
    lead: np.ndarray
    inputs: np.ndarray
    held: Writes


def _mirrors(emulator: Emulator) -> set[int]:
    """Blocks that show the start of a larger one again, as the SNES's low addresses do."""
    sizes, mirrors = {start: len(data) for start, data in emulator.work_ram().items()}, set()
    for start in sizes:
        before = {other: emulator.byte(other) for other in sizes}
        emulator.poke(start, "|u1", before[start] ^ 0xFF)
        same = [other for other in sizes if emulator.byte(other) != before[other]]
        emulator.poke(start, "|u1", before[start])
        mirrors |= set(sorted(same, key=lambda other: -sizes[other])[1:])
    return mirrors


class Tracer:
    """Lives in a worker process. With no state, `begin` goes to where the emulator now stands."""

    def __init__(self, emulator: Emulator, state: State | None = None) -> None:
        self.console, self.emulator = emulator.console, emulator
        self._state = state or Snapshot(emulator.rom.path, emulator.snapshot())
        mirrors = _mirrors(emulator)
        self._blocks = [range(s, s + len(data)) for s, data in emulator.work_ram(mirrors).items()]
        self.ram = partial(emulator.work_bytes, mirrors)
        self.addresses = emulator.work_addresses(mirrors)
        # Written again before each sample, as to keep the player alive.
        self.held: Writes = {}
        self.frames_run = 0
        # Digits and scrolling are measured in the console's own pixels.
        self.screen, self.snapshot = emulator.unstretched_screen, emulator.snapshot

    def packed_snapshot(self) -> bytes:
        """Small, and for any tracer that began at the same state."""
        return zlib.compress(DeltaCoder(self._state.data).encode(self.snapshot()), 1)

    def restore_packed(self, packed: bytes) -> None:
        self.restore(DeltaCoder(self._state.data).decode(zlib.decompress(packed)))

    def small_screen(self) -> np.ndarray:
        return self.screen()[::6, ::6].copy()

    def read(self, place: Place) -> int:
        span = place.span
        if not any(span[0] in block and span[-1] in block for block in self._blocks):
            return INVALID
        return place.type.value_of([*map(self.emulator.byte, span)])

    def write(self, writes: Writes) -> None:
        for place, value in writes.items():
            for address, byte in zip(place.span, place.type.encode(value), strict=True):
                self.emulator.poke(address, "|u1", byte)

    def restore(self, snapshot: bytes, writes: Writes | None = None) -> None:
        self.emulator.restore(Snapshot(Path("a snapshot"), snapshot))
        self.write(writes or {})

    def begin(self, state: State | None = None) -> None:
        self.emulator.begin(state or self._state)

    def seek(self, moment: Moment) -> bytes:
        """Go there, and give its snapshot."""
        self.held = moment.held
        self.restore(zlib.decompress(moment.snapshot))
        self.play(moment.lead)
        return self.snapshot()

    def idle(self, frames: int) -> np.ndarray:
        return np.zeros((frames, len(self.console.buttons)), np.uint8)

    def frames(self, inputs: np.ndarray) -> Iterator[int]:
        """As `Emulator.frames`, with the held values."""

        def with_writes() -> Iterator[np.ndarray]:
            for frame, buttons in enumerate(inputs):
                if frame % FRAMES_PER_SAMPLE == 0:
                    self.write(self.held)
                yield buttons

        for frame in self.emulator.frames(with_writes() if self.held else inputs):
            self.frames_run += 1
            yield frame

    def play(self, inputs: np.ndarray) -> None:
        deque(self.frames(inputs), maxlen=0)

    def run(
        self,
        snapshot: bytes,
        inputs: np.ndarray,
        see: Callable[[], T],
        looks: Collection[int] = (),
        writes: Writes | None = None,
    ) -> list[T]:
        """One experiment: what `see` gives after each of the frames in `looks`, or the last."""
        self.restore(snapshot, writes)
        looks = looks or [len(inputs)]
        return [see() for frame in self.frames(inputs[: max(looks)]) if frame in looks]

    def value_after(self, snapshot: bytes, inputs: np.ndarray, place: Place, value: int) -> int:
        """What the game makes of a written value."""
        return self.run(snapshot, inputs, partial(self.read, place), writes={place: value})[0]


class GameTracer(Tracer):
    """With a folder's variables and start states, and its scenario's ending."""

    def __init__(self, game: Integration) -> None:
        super().__init__(Emulator(game.rom), game.states[0])
        self.game, self._scorer, self.is_over = game, make_scorer(self.emulator, game), False

    def begin_episode(self, number: int) -> None:
        self.begin(self.game.states[number % len(self.game.states)])
        self._scorer.restart()
        self.is_over = False

    def resume(self, snapshot: bytes) -> None:
        """Go on from there, as from an episode's start."""
        self.restore(snapshot)
        self._scorer.restart()
        self.is_over = False

    def frames_of_episode(self, inputs: np.ndarray) -> Iterator[int]:
        """As `frames`, until the episode `is_over`."""
        for frame in self.frames(inputs):
            self.is_over = self._scorer.score_frame()[1]
            yield frame
            if self.is_over:
                return
