"""Input scripts, such as "wait 120, START, RIGHT+B 30", and actions, which may be such scripts."""

import math
import re
from collections.abc import Iterator, Mapping

import numpy as np

from retro_dqn.config.schema import is_sequence
from retro_dqn.errors import FileError, UserError
from retro_dqn.integration.actions import ButtonCombo, button_cycle, parse_action
from retro_dqn.integration.consoles import Console

MAX_SCRIPT_FRAMES = 100_000
MAX_SCRIPT_CHARACTERS = 1_000_000
MAX_REPEATS = 200
MAX_SEQUENCE_FRAMES = 600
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
            "characters. Split it: save a state, and go on from that with --state."
        )
    if re.search(r"[()*]", script):
        raise UserError(f'{source}: has a broken repeat. Write it as in "(A 4, wait 4)*10".')
    return script


def _items(script: str, source: str) -> Iterator[tuple[str, int | None]]:
    """Each item's buttons, and its count if it has one."""
    total = 0
    for item in filter(None, map(str.strip, re.split(r"[,;\n]", _without_repeats(script, source)))):
        *words, last = item.split()
        is_counted = bool(words) and last.isascii() and last.isdigit()
        buttons = " ".join(words) if is_counted else item
        if buttons.lower().startswith("wait") and not (is_counted and len(words) == 1):
            raise UserError(f"{source}: '{item:.60}' needs a whole number of frames. {_EXAMPLE}")
        count = int(last[:12]) if is_counted else None
        total += _frames(count)
        if total > MAX_SCRIPT_FRAMES:
            raise UserError(
                f"{source}: is longer than the limit of {MAX_SCRIPT_FRAMES:,} frames. Split it: "
                "save a state, and go on from that with --state."
            )
        yield "NOOP" if buttons.lower() == "wait" else buttons, count


def _frames(count: int | None) -> int:
    return 2 * _PRESS_FRAMES if count is None else count


def parse_inputs(script: str, console: Console, source: str = "--inputs") -> np.ndarray:
    """The buttons on each frame: uint8 [frame, button].

    Buttons with a count are held for that many frames. With none, they are pressed and let go.
    """
    parts = [np.zeros((0, len(console.buttons)), np.uint8)]
    for buttons, count in _items(script, source):
        try:
            action = parse_action(buttons, buttons, console)
        except ValueError as error:
            raise UserError(f"{source}: {error} {_EXAMPLE}") from None
        cycle = button_cycle(action, console, 2 * _PRESS_FRAMES)
        if count is None:
            cycle[_PRESS_FRAMES:] = 0
        parts.append(cycle[np.arange(_frames(count)) % len(cycle)])
    return np.concatenate(parts)


def steps_taken(action: str, frame_skip: int) -> int:
    """A sequence may outlast a step."""
    items = _items(action, "env.actions") if is_sequence(action) else [("", 1)]
    return math.ceil(sum(_frames(count) for _, count in items) / frame_skip)


def _parse_sequence(name: str, script: str, console: Console) -> ButtonCombo:
    frames, none = parse_inputs(script, console, f"actions.{name}"), frozenset[int]()
    if not 0 < len(frames) <= MAX_SEQUENCE_FRAMES:
        raise ValueError(f"lasts {len(frames):,} frames. Give it 1 to {MAX_SEQUENCE_FRAMES}.")
    return ButtonCombo(name, none, none, none, sequence=frames)


def parse_actions(
    actions: Mapping[str, str], console: Console, source: str
) -> tuple[ButtonCombo, ...]:
    parsed, problems = [], []
    for name, text in actions.items():
        try:
            parsed.append(
                (_parse_sequence if is_sequence(text) else parse_action)(name, text, console)
            )
        except UserError as error:
            problems.append(str(error))
        except ValueError as error:
            problems.append(f"actions.{name}: {error}")
    if problems:
        raise FileError(source, *problems)
    return tuple(parsed)
