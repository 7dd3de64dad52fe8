"""Get through a tally, a story or a menu, in which the player has no control."""

import random
import zlib
from collections.abc import Iterator
from itertools import cycle

import numpy as np

from retro_dqn.experiments.inputs import DIRECTIONS, confirming_buttons, pressing
from retro_dqn.experiments.tracer import Tracer

_STRETCH_FRAMES = 32
_MOST_STRETCHES = 338  # three minutes
_MOST_STRETCHES_OF_NOTHING_NEW = 24  # in which each button is pressed several times
_PRESS_FRAMES = 8
# A button may pause the game or skip its start, so it is pressed only where waiting does nothing.
_STILL_STRETCHES = 2
_MOST_WAITED_STRETCHES = 10
_MENU_MOVE_SHARE = 0.4


def _presses(tracer: Tracer, seed: int | None) -> Iterator[str]:
    buttons = sorted(confirming_buttons(tracer.console), key=lambda button: button == "START")
    if seed is None:
        yield from cycle(buttons)
    rng = random.Random(seed)
    while True:
        yield rng.choice(DIRECTIONS if rng.random() < _MENU_MOVE_SHARE else buttons)


def break_inputs(tracer: Tracer, seed: int | None = None) -> Iterator[np.ndarray]:
    """Each stretch is to be played before the next is asked for, as that goes by the screen.

    With a seed, the buttons come in any order, and move a menu's cursor too.
    """
    presses, shown, still, waited = _presses(tracer, seed), set[int](), 0, 0
    new_at = 0
    for stretch in range(_MOST_STRETCHES):
        if stretch - new_at > _MOST_STRETCHES_OF_NOTHING_NEW:
            return
        inputs = tracer.idle(_STRETCH_FRAMES)
        if still >= _STILL_STRETCHES or waited >= _MOST_WAITED_STRETCHES:
            inputs[:_PRESS_FRAMES] = pressing(tracer.console, next(presses), _PRESS_FRAMES)
            still, waited = 0, _MOST_WAITED_STRETCHES // 2
        yield inputs
        checksum = zlib.crc32(tracer.screen().tobytes())
        still, waited = (still + 1) * (checksum in shown), waited + 1
        new_at = new_at if checksum in shown else stretch
        shown.add(checksum)
