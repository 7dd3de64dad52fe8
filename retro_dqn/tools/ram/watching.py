"""Show values in the terminal as automatic play changes them, at the game's own speed."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import numpy as np
from rich.console import Console
from rich.live import Live
from rich.text import Text

from retro_dqn.emulation.emulator import Emulator
from retro_dqn.emulation.probe import PROBE_SECONDS
from retro_dqn.errors import UserError
from retro_dqn.experiments.inputs import FRAMES_PER_SAMPLE, action_buttons, random_inputs
from retro_dqn.integration.rom import Rom
from retro_dqn.integration.schema import Variable
from retro_dqn.integration.state import State
from retro_dqn.workers.process import WorkerProcess

Values = dict[str, int]


def _begin(emulator: Emulator, state: State, variables: dict[str, Variable]) -> float:
    emulator.begin(state)
    emulator.define(variables)
    return emulator.frames_per_second


def _read_and_play(emulator: Emulator, inputs: np.ndarray) -> Values:
    values = emulator.read_all()
    emulator.play(inputs)
    return values


@contextmanager
def _display() -> Iterator[Callable[[float, Values, Values], None]]:
    """A table that updates in place, or for a log, a line for each change."""

    def log_changes(seconds: float, now: Values, before: Values) -> None:
        if changed := [f"{name} = {v}" for name, v in now.items() if before.get(name) != v]:
            print(f"{seconds:6.1f} s  {', '.join(changed)}", flush=True)

    def redraw(seconds: float, now: Values, before: Values) -> None:
        lines = [f"{value:>12,}  {name}" for name, value in now.items()]
        live.update(Text("\n".join([f"{seconds:10.1f} s  Ctrl-C stops", *lines])), refresh=True)

    if not sys.stdout.isatty():
        yield log_changes
        return
    with Live(console=Console(file=sys.stdout), auto_refresh=False) as live:
        yield redraw


def watch(rom: Rom, state: State, variables: dict[str, Variable], seconds: float) -> Values:
    """The last values seen."""
    if not variables:
        raise UserError(
            "There is nothing to watch. Search with --value or --moves, or fill data.json."
        )
    values: Values = {}
    with (
        WorkerProcess(Emulator, rom) as worker,
        _display() as show,
        suppress(KeyboardInterrupt),
    ):
        rate = worker.call(_begin, state, variables, seconds=PROBE_SECONDS)
        inputs = random_inputs(rom.console, round(seconds * rate), 0, action_buttons(rom.console))
        began = time.monotonic()
        for frame in range(0, len(inputs), FRAMES_PER_SAMPLE):
            time.sleep(max(began + frame / rate - time.monotonic(), 0))
            part = inputs[frame : frame + FRAMES_PER_SAMPLE]
            read = worker.call(_read_and_play, part, seconds=PROBE_SECONDS)
            before, values = values, {name: read[name] for name in variables if name in read}
            show(frame / rate, values, before)
    return values
