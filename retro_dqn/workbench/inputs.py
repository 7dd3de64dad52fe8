"""Input scripts, such as "wait 120, START, wait 60, RIGHT+B 30"."""

import re

import numpy as np

from retro_dqn.errors import UserError
from retro_dqn.integration.actions import button_cycle, parse_action
from retro_dqn.integration.consoles import Console

MAX_SCRIPT_FRAMES = 100_000
_PRESS_FRAMES = 4
_EXAMPLE = 'Write it as in "wait 120, START, wait 60, RIGHT+B 30".'


def parse_inputs(script: str, console: Console) -> np.ndarray:
    """The buttons on each frame: uint8 [frame, button].

    Buttons with a count are held for that many frames. With none, they are pressed and let go.
    """
    released = np.zeros((1, len(console.buttons)), np.uint8)
    parts, total = [released[:0]], 0
    for item in filter(None, map(str.strip, re.split(r"[,;\n]", script))):
        *words, last = item.split()
        is_counted = bool(words) and last.isascii() and last.isdigit()
        buttons = " ".join(words) if is_counted else item
        if buttons.lower().startswith("wait") and not (is_counted and len(words) == 1):
            raise UserError(f"--inputs: '{item:.60}' needs a whole number of frames. {_EXAMPLE}")
        frames = int(last[:12]) if is_counted else 2 * _PRESS_FRAMES
        total += frames
        if total > MAX_SCRIPT_FRAMES:
            raise UserError(
                f"--inputs: is longer than the limit of {MAX_SCRIPT_FRAMES:,} frames. Save a state "
                "on the way, and go on from it with --state."
            )
        try:
            action = parse_action(item, "NOOP" if buttons.lower() == "wait" else buttons, console)
        except ValueError as error:
            raise UserError(f"--inputs: {error} {_EXAMPLE}") from None
        cycle = button_cycle(action, console, 2 * _PRESS_FRAMES)
        if not is_counted:
            cycle[_PRESS_FRAMES:] = released
        parts.append(cycle[np.arange(frames) % len(cycle)])
    return np.concatenate(parts)
