"""Make a state by playing an input script."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from retro_dqn.emulation.emulator import Emulator
from retro_dqn.emulation.probe import seconds_for
from retro_dqn.integration.rom import Rom
from retro_dqn.integration.state import ScriptedStart, State
from retro_dqn.workers.pool import run_in_worker
from retro_dqn.workers.process import WorkerLost

_RUN_ON_FRAMES = 30
_SCRIPT_PICTURES, _LEAST_FRAMES_APART = 12, 20


@dataclass(frozen=True)
class MadeState:
    data: bytes
    screen: np.ndarray
    runs_on: bool = True
    # Screens along the input script, by their labels.
    script_screens: dict[str, np.ndarray] = field(default_factory=dict)


def _runs_on(emulator: Emulator) -> bool:
    checksums = set()
    for _ in range(3):
        emulator.play([emulator.no_buttons] * _RUN_ON_FRAMES)
        checksums.add(emulator.ram_checksum())
    return len(checksums) > 1


def _make(emulator: Emulator, start: State | None, inputs: np.ndarray) -> MadeState:
    if start:
        emulator.begin(start)
    every = max(-(-len(inputs) // _SCRIPT_PICTURES), _LEAST_FRAMES_APART)
    screens = {
        f"frame {frame}": emulator.screen()
        for frame in emulator.frames(inputs)
        if (len(inputs) - frame) % every == 0
    }
    # The picture comes from loading the result, as training will.
    made = State(start.path if start else Path("the new state"), emulator.zeroed_snapshot())
    emulator.begin(made)
    return MadeState(made.data, emulator.screen(), _runs_on(emulator), screens)


def make_state(rom: Rom, start: State | None, inputs: np.ndarray) -> MadeState:
    seconds = seconds_for(len(inputs))
    try:
        return run_in_worker(Emulator, rom, _make, start, inputs, seconds=seconds)
    except WorkerLost as lost:
        fix = "Is it of this console and game?"
        raise lost.blamed_on((start or rom).path, "when it tried this", fix) from None


def played(rom: Rom, states: Sequence[State]) -> tuple[State, ...]:
    """With each scripted start given the state that it leads to."""
    return tuple(
        replace(state, data=make_state(rom, None, state.inputs).data)
        if isinstance(state, ScriptedStart) and not state.data
        else state
        for state in states
    )
