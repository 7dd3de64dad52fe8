"""Choose a title menu's "Continue", where pressing on would begin a new game."""

from retro_dqn.emulation.emulator import Emulator
from retro_dqn.emulation.probe import seconds_for
from retro_dqn.experiments import screens
from retro_dqn.experiments.inputs import confirming_buttons
from retro_dqn.integration.inputs import parse_inputs
from retro_dqn.integration.rom import Rom
from retro_dqn.integration.state import Snapshot, State
from retro_dqn.workers.pool import run_in_worker

_ROUNDS, _MOVES = 10, ("DOWN", "RIGHT")


def _continued(emulator: Emulator, booted: State) -> bytes:
    """The game is played with the save and without. The item that loads it parts the two."""
    blank = emulator.save_memory()
    emulator.restore(booted)
    emulator.boot_with(blank)
    pair = [booted, Snapshot(booted.path, emulator.zeroed_snapshot())]

    def after(states: list[State], *buttons: str) -> tuple[list[State], bool]:
        script = ", ".join(f"{button} 8, wait 64" for button in buttons)
        later, seen = list[State](), []
        for state in states:
            emulator.restore(state)
            emulator.play(parse_inputs(script, emulator.console))
            later.append(Snapshot(state.path, emulator.zeroed_snapshot()))
            seen.append(emulator.screen())
        return later, screens.changed_share(*seen) > screens.NEW_SCENE_SHARE

    buttons, way = confirming_buttons(emulator.console)[:2], [pair]
    for number in range(_ROUNDS):
        pair, has_parted = after(pair, buttons[number % len(buttons)])
        if has_parted:
            return booted.data
        way.append(pair)
    for pair in way[1:]:
        for move, button in ((move, button) for move in _MOVES for button in buttons):
            later, has_parted = after(pair, move, button, "NOOP")
            if has_parted:
                return later[0].data
    return booted.data


def continued(rom: Rom, booted: State) -> State:
    """As it was, if no other item leads to another scene than it does with no save."""
    seconds = seconds_for(_ROUNDS * 2000)
    return State(booted.path, run_in_worker(Emulator, rom, _continued, booted, seconds=seconds))
