"""Show values in the terminal as automatic play changes them, at the game's own speed."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import numpy as np
from rich.console import Console
from rich.live import Live
from rich.text import Text

from retro_dqn.emulation.probe import PROBE_SECONDS
from retro_dqn.errors import UserError
from retro_dqn.finder.plays import action_buttons, random_inputs
from retro_dqn.finder.ram import samples_in
from retro_dqn.finder.tracer import FRAMES_PER_SAMPLE, Tracer
from retro_dqn.integration.rom import Rom
from retro_dqn.integration.schema import Variable
from retro_dqn.integration.state import State
from retro_dqn.workers.process import WorkerProcess

Values = dict[str, int]


class Watcher:
    """Runs in a worker process."""

    def __init__(self, rom: Rom, state: State, variables: dict[str, Variable]) -> None:
        self._tracer, self._names = Tracer(rom, state), list(variables)
        self._tracer.begin()
        self._tracer.emulator.define(variables)

    def samples_per_second(self) -> float:
        return self._tracer.emulator.frames_per_second / FRAMES_PER_SAMPLE

    def read_and_play(self, buttons: np.ndarray) -> Values:
        values = self._tracer.emulator.read_all()
        self._tracer.play(buttons[None])
        return {name: values[name] for name in self._names if name in values}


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
        WorkerProcess(Watcher, rom, state, variables) as worker,
        _display() as show,
        suppress(KeyboardInterrupt),
    ):
        rate = worker.call("samples_per_second", seconds=PROBE_SECONDS)
        inputs = random_inputs(rom.console, samples_in(seconds), 0, action_buttons(rom.console))
        began = time.monotonic()
        for sample, buttons in enumerate(inputs):
            time.sleep(max(began + sample / rate - time.monotonic(), 0))
            before, values = values, worker.call("read_and_play", buttons, seconds=PROBE_SECONDS)
            show(sample / rate, values, before)
    return values
