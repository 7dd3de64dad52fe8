"""An emulator to experiment on: it goes back to any moment, and reads and edits RAM."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from retro_dqn.emulation.emulator import Emulator
from retro_dqn.finder.numbers import INVALID, Place
from retro_dqn.integration.rom import Rom
from retro_dqn.integration.state import Snapshot, State

FRAMES_PER_SAMPLE = 4

# Values that are written before each sample, as to keep the player alive.
Held = Mapping[Place, int]


@dataclass(frozen=True)
class Moment:
    """A point of recorded play: `lead` reaches it from a packed snapshot, and `inputs` go on."""

    snapshot: bytes
    lead: np.ndarray
    inputs: np.ndarray
    held: Held


def offsets_of(addresses: np.ndarray, place: Place) -> np.ndarray | None:
    offsets = np.searchsorted(addresses, place.span).clip(max=len(addresses) - 1)
    return offsets if (addresses[offsets] == place.span).all() else None


def _mirrors(emulator: Emulator) -> set[int]:
    """Blocks that show the start of a larger one again, as the SNES's low addresses do."""
    sizes, mirrors = {start: len(data) for start, data in emulator.work_ram().items()}, set()
    for start in sizes:
        before = {other: emulator.peek(other, "|u1") for other in sizes}
        emulator.poke(start, "|u1", before[start] ^ 0xFF)
        same = [other for other in sizes if emulator.peek(other, "|u1") != before[other]]
        emulator.poke(start, "|u1", before[start])
        mirrors |= set(sorted(same, key=lambda other: -sizes[other])[1:])
    return mirrors


class Tracer:
    """Runs in a worker process. With no state, it begins at power-on."""

    def __init__(self, rom: Rom, state: State | None) -> None:
        self.console, self.emulator = rom.console, Emulator(rom)
        self._state = state or Snapshot(rom.path, self.emulator.snapshot())
        mirrors, blocks = _mirrors(self.emulator), self.emulator.work_ram()
        self._blocks = {
            s: range(s, s + len(data)) for s, data in blocks.items() if s not in mirrors
        }
        # Of each byte of `memory()`.
        self.addresses = np.concatenate([np.array(span) for span in self._blocks.values()])
        self.held: Held = {}
        self.frames = 0
        # Digits and scrolling are measured in the console's own pixels.
        self.screen, self.snapshot = self.emulator.unstretched_screen, self.emulator.snapshot

    def run(self, experiment: Callable[..., Any], *args: Any) -> tuple[Any, int]:
        """Its result, and the frames that it took."""
        self.held, self.frames = {}, 0
        return experiment(self, *args), self.frames

    def memory(self) -> np.ndarray:
        blocks = self.emulator.ram()
        data = np.frombuffer(b"".join(blocks[start] for start in self._blocks), np.uint8)
        return data.view(np.uint16).byteswap().view(np.uint8) if self.console.swaps_bytes else data

    def read(self, place: Place) -> int:
        span = place.span
        if not any(span[0] in block and span[-1] in block for block in self._blocks.values()):
            return INVALID
        return place.type.value_of([self.emulator.peek(address, "|u1") for address in span])

    def write(self, place: Place, value: int) -> None:
        for address, byte in zip(place.span, place.type.encode(value), strict=True):
            self.emulator.poke(address, "|u1", byte)

    def play(self, inputs: np.ndarray, after_frame: Callable[[], object] | None = None) -> None:
        """`inputs` are uint8 [sample, button]. It stops where `after_frame` gives true."""
        for buttons in inputs:
            for place, value in self.held.items():
                self.write(place, value)
            self.emulator.press(buttons)
            for _ in range(FRAMES_PER_SAMPLE):
                self.emulator.run_frame()
                self.frames += 1
                if after_frame and after_frame():
                    return

    def small_screen(self) -> np.ndarray:
        return self.screen()[::6, ::6].copy()

    def restore(self, snapshot: bytes) -> None:
        self.emulator.restore(Snapshot(Path("a snapshot"), snapshot))

    def begin(self, state: State | None = None) -> None:
        """As an episode does."""
        self.emulator.restore_verified(state or self._state)
        self.emulator.run_frame()

    def seek(self, moment: Moment) -> bytes:
        """Go there, and give its snapshot."""
        self.held = moment.held
        self.restore(zlib.decompress(moment.snapshot))
        self.play(moment.lead)
        return self.snapshot()
