"""What kind of thing one button does: pause, serve, or act by tap, hold or turbo."""

from collections.abc import Sequence

import numpy as np

from retro_dqn.experiments.effects import (
    LEAD_FRAMES,
    PRESS_FRAMES,
    RELEASE,
    USUAL_SHARE,
    Combination,
    Effects,
    Press,
    action_of,
    attempt,
)
from retro_dqn.experiments.inputs import FRAMES_PER_SAMPLE

_PAUSE_FRAMES = 120  # no swing or jump takes control away for this long
_PAUSES = 3  # one may be a jump into a pit
_REPEAT_FRAMES = 56  # a shot or a jump can be had again within these


def only_pauses(effects: Effects, button: str, others: Sequence[str]) -> bool:
    """Wherever the others would work some seconds later, none does after a press of this one."""

    def responds(moment: Effects, first: str) -> bool:
        before = RELEASE, Press(first, LEAD_FRAMES), Press("NOOP", _PAUSE_FRAMES)
        pairs = (((*before, *attempt((other,))), (*before, *attempt(()))) for other in others)
        return any(moment.differ([pair]).any() for pair in pairs)

    times = 0
    for number in range(len(effects)):
        moment = effects.at([number])
        if not responds(moment, "NOOP"):
            continue
        if responds(moment, button):
            return False
        times += 1
        if times == _PAUSES:
            break
    return times > 0


def only_serves(effects: Effects, button: str, directions: Sequence[str]) -> bool:
    """Whether it works once, and the player moves on. A direction can then follow it."""
    once = RELEASE, Press(button, FRAMES_PER_SAMPLE), Press("NOOP", FRAMES_PER_SAMPLE)

    def moments_changed(action: str, frames: int) -> int:
        pair = (*once, Press(action, frames)), (*once, Press("NOOP", frames))
        return int(effects.differ([pair]).sum())

    works = effects.differ([(attempt((button,)), attempt(()))]).sum()
    if moments_changed(f"tap {button}", _REPEAT_FRAMES) >= works * USUAL_SHARE:
        return False
    return any(moments_changed(way, PRESS_FRAMES) for way in directions)


def manner_of(effects: Effects, button: str, way: Combination) -> str:
    """A button is held only where that usually does more than one press."""

    def pressed(press: str, frames: int = PRESS_FRAMES) -> np.ndarray:
        lead, rest = (
            Press(action_of(way), LEAD_FRAMES),
            Press(action_of(way), PRESS_FRAMES - frames),
        )
        return effects.of([(lead, Press(action_of((*way, press)), frames), rest, RELEASE)])[0]

    held, once = pressed(button), pressed(button, FRAMES_PER_SAMPLE)
    works = held != pressed(button, 0)
    if (works & (held != once)).sum() > works.sum() * USUAL_SHARE:
        return button
    tapped = pressed(f"tap {button}")
    misses_taps = (tapped == once).all() and (pressed(f"turbo {button}") != tapped).any()
    return f"turbo {button}" if misses_taps else f"tap {button}"
