"""Named actions, such as "UP+tap B", as a console's multi-hot button arrays."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from retro_dqn.errors import FileError, suggestion
from retro_dqn.integration.consoles import Console


@dataclass(frozen=True)
class Action:
    """Button slots that stay down for a whole step, and those let go halfway through."""

    name: str
    held: frozenset[int]
    tapped: frozenset[int]


def parse_action(name: str, buttons: str, console: Console) -> Action:
    """Raises ValueError, with the valid buttons, for one that the console lacks."""
    held: set[int] = set()
    tapped: set[int] = set()
    for part in buttons.upper().split("+"):
        button = part.strip().removeprefix("TAP ").strip()
        if button == "NOOP":
            continue
        if button not in console.buttons:
            valid = [*filter(None, console.buttons), "NOOP"]
            raise ValueError(
                f"'{button}' is not a button of the {console.name}. {suggestion(button, valid)}"
            )
        (held if button == part.strip() else tapped).add(console.buttons.index(button))
    return Action(name, frozenset(held), frozenset(tapped))


def parse_actions(actions: Mapping[str, str], console: Console, source: str) -> tuple[Action, ...]:
    parsed, problems = [], []
    for name, buttons in actions.items():
        try:
            parsed.append(parse_action(name, buttons, console))
        except ValueError as error:
            problems.append(f"actions.{name}: {error}")
    if problems:
        raise FileError(source, *problems)
    return tuple(parsed)


def button_cycle(action: Action, console: Console, frame_skip: int, tap: bool = True) -> np.ndarray:
    """The buttons on each frame: uint8 [frame, button].

    Games that read the pad on every other frame miss a shorter tap, so a cycle may span steps.
    """
    frames = max(frame_skip, 4)
    cycle = np.zeros((frames, len(console.buttons)), np.uint8)
    cycle[:, list(action.held)] = 1
    cycle[: frames // 2 if tap else frames, list(action.tapped)] = 1
    return cycle
