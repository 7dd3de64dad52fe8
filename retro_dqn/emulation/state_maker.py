"""Make a state by playing an input script."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from retro_dqn.emulation.emulator import Emulator
from retro_dqn.emulation.probe import PROBE_SECONDS
from retro_dqn.integration.rom import Rom
from retro_dqn.integration.state import ScriptedStart, State
from retro_dqn.workers.process import WorkerLost, WorkerProcess

_SLOWEST_FRAMES_PER_SECOND = 60
_RUN_ON_FRAMES = 30
_WAY_PICTURES, _LEAST_FRAMES_APART = 12, 20


@dataclass(frozen=True)
class MadeState:
    data: bytes
    screen: np.ndarray
    runs_on: bool = True
    # Screens along the input script, by their labels.
    way: dict[str, np.ndarray] = field(default_factory=dict)


class StateMaker:
    """Runs in a worker process."""

    def __init__(self, rom: Rom) -> None:
        self._emulator = Emulator(rom)

    def make(self, start: State | None, inputs: np.ndarray) -> MadeState:
        emulator = self._emulator
        if start:
            emulator.restore_verified(start)
            emulator.run_frame()
        way, every = {}, max(-(-len(inputs) // _WAY_PICTURES), _LEAST_FRAMES_APART)
        for frame, buttons in enumerate(inputs, 1):
            emulator.press(buttons)
            emulator.run_frame()
            if (len(inputs) - frame) % every == 0:
                way[f"frame {frame}"] = emulator.screen()
        # The picture comes from loading the result, as training will.
        made = State(start.path if start else Path("the new state"), emulator.zeroed_snapshot())
        emulator.restore_verified(made)
        emulator.run_frame()
        return MadeState(made.data, emulator.screen(), self._runs_on(), way)

    def _runs_on(self) -> bool:
        seen = []
        for _ in range(3):
            for _ in range(_RUN_ON_FRAMES):
                self._emulator.run_frame()
            blocks = self._emulator.ram()
            seen.append([blocks[start] for start in sorted(blocks)[:2]])  # the GBA's work RAM
        return not seen[0] == seen[1] == seen[2]


def make_state(rom: Rom, start: State | None, inputs: np.ndarray) -> MadeState:
    seconds = PROBE_SECONDS + len(inputs) / _SLOWEST_FRAMES_PER_SECOND
    try:
        with WorkerProcess(StateMaker, rom) as worker:
            return worker.call("make", start, inputs, seconds=seconds)
    except WorkerLost as lost:
        suspect, fix = start.path if start else rom.path, "Is it of this console and game?"
        raise lost.blamed_on(suspect, "when it tried this", fix) from None


def played(rom: Rom, states: Sequence[State]) -> tuple[State, ...]:
    """With each scripted start replaced by the state that it leads to."""
    return tuple(
        State(state.path, make_state(rom, None, state.inputs).data)
        if isinstance(state, ScriptedStart)
        else state
        for state in states
    )
