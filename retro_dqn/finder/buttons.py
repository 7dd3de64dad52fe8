"""Which buttons do something, and whether by tap, hold or turbo."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from retro_dqn.finder.control import AXES, Control, Movements, Pair, movement
from retro_dqn.finder.plays import DIRECTIONS, action_buttons, holding, random_inputs
from retro_dqn.finder.pool import TracerPool
from retro_dqn.finder.tracer import FRAMES_PER_SAMPLE, Tracer
from retro_dqn.integration.actions import button_cycle, parse_action

_MOMENTS = ((0, None), (12, "RIGHT"), (24, "LEFT"), (40, "UP"), (64, "RIGHT"))
_TRIAL_FRAMES = 40
_MOST_BUTTONS, _MOST_ACTIONS = 4, 14
_ONCE = "once "


@dataclass(frozen=True)
class Pad:
    """Where nothing was seen to work, it has every button."""

    actions: list[str]
    buttons: list[str]
    control: Control


def _moment(tracer: Tracer, samples: int, towards: str | None) -> bytes:
    tracer.begin()
    buttons = action_buttons(tracer.console)[:1] * (samples > 30)  # a ball may need a serve
    tracer.play(random_inputs(tracer.console, samples, samples, buttons, towards))
    tracer.play(holding(tracer.console, [], 6 * bool(samples)))
    return tracer.snapshot()


def _effect(tracer: Tracer, snapshots: Sequence[bytes], action: str) -> tuple[int, ...]:
    """A checksum of the screens that follow each snapshot."""
    console, emulator = tracer.console, tracer.emulator
    combo = parse_action(action, action.removeprefix(_ONCE), console)
    inputs = np.resize(
        button_cycle(combo, console, FRAMES_PER_SAMPLE), (_TRIAL_FRAMES, len(console.buttons))
    )
    if action.startswith(_ONCE):
        inputs[FRAMES_PER_SAMPLE:] = 0
    sums = []
    for snapshot in snapshots:
        tracer.restore(snapshot)
        checksum = 0
        for frame, buttons in enumerate(inputs):
            emulator.press(buttons)
            emulator.run_frame()
            if frame % 3 == 0:
                checksum = zlib.crc32(tracer.screen().tobytes(), checksum)
        tracer.frames += len(inputs)
        sums.append(checksum)
    return tuple(sums)


class _Effects(dict[str, tuple[int, ...]]):
    def __init__(self, pool: TracerPool, snapshots: Sequence[bytes]) -> None:
        self._pool, self._snapshots = pool, snapshots

    def measure(self, actions: Sequence[str]) -> None:
        results = self._pool.map(_effect, [(self._snapshots, action) for action in actions])
        self.update(zip(actions, results, strict=True))

    def manner(self, button: str) -> str:
        """A button that is held only where holding does more than one press."""
        self.measure([f"{way}{button}" for way in (_ONCE, "tap ", "turbo ")])
        held, once = self[button], self[_ONCE + button]
        if held != once or held == self["NOOP"]:
            return button
        misses_taps = self[f"tap {button}"] in (once, self["NOOP"])
        is_turbo = misses_taps and self[f"turbo {button}"] != self[f"tap {button}"]
        return f"turbo {button}" if is_turbo else f"tap {button}"


def _find_control(pool: TracerPool, snapshots: Sequence[bytes]) -> Control:
    def measure(pairs: Sequence[Pair], tapped: bool = False) -> Movements:
        return {pair: pool.map(movement, [(s, pair, tapped) for s in snapshots]) for pair in pairs}

    moves = measure(AXES)
    for control in (Control.by_positions(moves), Control.by_screens(moves)):
        if control.axes:
            return control
    for button in action_buttons(pool.console):  # a game of one button
        if (control := Control.by_positions(measure([((), (button,))], True))).axes:
            return control
    return Control.by_positions(moves, lambda move: move.positions)


def find_pad(pool: TracerPool) -> Pad:
    snapshots, everything = pool.map(_moment, _MOMENTS), action_buttons(pool.console)
    control, effects = _find_control(pool, snapshots), _Effects(pool, snapshots)
    effects.measure(["NOOP", *DIRECTIONS, *everything, *(f"RIGHT+{b}" for b in everything)])

    distinct = {(effects["NOOP"], effects["RIGHT"]): ""}
    for button in everything:  # one may work only with a direction, and two may do the same
        distinct.setdefault((effects[button], effects[f"RIGHT+{button}"]), button)
    buttons = list(distinct.values())[1 : _MOST_BUTTONS + 1]
    # A wall or a floor may have stopped one way of an axis that works.
    working = [axis for axis in AXES if axis in control.axes and control.is_visible]
    directions = [way for axis in working for (way,) in axis]
    directions += [d for d in DIRECTIONS if d not in directions and effects[d] != effects["NOOP"]]
    if not buttons and not directions:
        return Pad(["NOOP", *DIRECTIONS, *(f"tap {b}" for b in everything)], everything, control)

    presses = [effects.manner(button) for button in buttons]
    combos = [(way, press) for way in directions for press in presses[:2]]
    effects.measure([f"{way}+{press}" for way, press in combos])
    useful = [
        f"{way}+{press}"
        for way, press in combos
        if effects[f"{way}+{press}"] not in (effects[way], effects[press])
    ]
    # A button may wait for an item or a serve, which these moments did not have.
    unseen = [] if buttons else [f"tap {everything[0]}"]
    actions = ["NOOP", *directions, *presses, *unseen, *useful][:_MOST_ACTIONS]
    return Pad(actions, buttons or everything, control)
