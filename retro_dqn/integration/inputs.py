"""Input scripts, such as "wait 120, START, wait 60, RIGHT+B 30"."""

import re

import numpy as np

from retro_dqn.errors import UserError
from retro_dqn.integration.actions import button_cycle, parse_action
from retro_dqn.integration.consoles import Console

MAX_SCRIPT_FRAMES = 100_000
MAX_SCRIPT_CHARACTERS = 1_000_000
MAX_REPEATS = 200
_PRESS_FRAMES = 4
_REPEAT = re.compile(r"\(([^()]*)\)\s*\*\s*([0-9]{1,9})")
_EXAMPLE = 'Write it as in "wait 120, START, wait 60, RIGHT+B 30".'


def _without_repeats(script: str, source: str) -> str:
    """ "(A, B)*2" is "A, B, A, B". The innermost are written out first."""
    if script.count("(") > MAX_REPEATS:
        raise UserError(f"{source}: has more than the limit of {MAX_REPEATS} repeats.")
    while len(script) <= MAX_SCRIPT_CHARACTERS and (match := _REPEAT.search(script)):
        count = min(int(match[2]), MAX_SCRIPT_CHARACTERS // (len(match[1]) + 1) + 1)
        script = f"{script[: match.start()]},{f'{match[1]},' * count}{script[match.end() :]}"
    if len(script) > MAX_SCRIPT_CHARACTERS:
        raise UserError(
            f"{source}: with its repeats, is longer than the limit of {MAX_SCRIPT_CHARACTERS:,} "
            "characters. Save a state on the way, and go on from it with --state."
        )
    if re.search(r"[()*]", script):
        raise UserError(f'{source}: has a broken repeat. Write it as in "(A 4, wait 4)*10".')
    return script


def parse_inputs(script: str, console: Console, source: str = "--inputs") -> np.ndarray:
    """The buttons on each frame: uint8 [frame, button].

    Buttons with a count are held for that many frames. With none, they are pressed and let go.
    """
    released = np.zeros((1, len(console.buttons)), np.uint8)
    parts, total = [released[:0]], 0
    for item in filter(None, map(str.strip, re.split(r"[,;\n]", _without_repeats(script, source)))):
        *words, last = item.split()
        is_counted = bool(words) and last.isascii() and last.isdigit()
        buttons = " ".join(words) if is_counted else item
        if buttons.lower().startswith("wait") and not (is_counted and len(words) == 1):
            raise UserError(f"{source}: '{item:.60}' needs a whole number of frames. {_EXAMPLE}")
        frames = int(last[:12]) if is_counted else 2 * _PRESS_FRAMES
        total += frames
        if total > MAX_SCRIPT_FRAMES:
            raise UserError(
                f"{source}: is longer than the limit of {MAX_SCRIPT_FRAMES:,} frames. Save a state "
                "on the way, and go on from it with --state."
            )
        try:
            action = parse_action(item, "NOOP" if buttons.lower() == "wait" else buttons, console)
        except ValueError as error:
            raise UserError(f"{source}: {error} {_EXAMPLE}") from None
        cycle = button_cycle(action, console, 2 * _PRESS_FRAMES)
        if not is_counted:
            cycle[_PRESS_FRAMES:] = released
        parts.append(cycle[np.arange(frames) % len(cycle)])
    return np.concatenate(parts)
