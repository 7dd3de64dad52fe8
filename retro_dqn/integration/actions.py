"""Named actions, such as "UP+tap B", as a console's multi-hot button arrays."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from retro_dqn.errors import suggestion
from retro_dqn.integration.consoles import SIX_BUTTON_EXTRAS, Console
from retro_dqn.records.spaces import NO_ACTION

_TURBO_FRAMES = 8
_TURBO_WITH_FRAMES = re.compile(r"TURBO([2-9]|[1-9][0-9]) ")


@dataclass(frozen=True)
class ButtonCombo:
    """Button slots that stay down, are let go halfway through a step, or pulse at a steady rate."""

    name: str
    held: frozenset[int]
    tapped: frozenset[int]
    turbo: frozenset[int]
    turbo_frames: int = _TURBO_FRAMES
    # In their place, an input script's buttons on each frame: uint8 [frame, button].
    sequence: np.ndarray | None = field(default=None, compare=False)


def parse_action(name: str, buttons: str, console: Console) -> ButtonCombo:
    """Raises ValueError, with the valid buttons, for one that the console lacks."""
    slots: dict[str, set[int]] = {"": set(), "TAP ": set(), "TURBO ": set()}
    periods = set()
    for part in map(str.strip, buttons.upper().split("+")):
        if given := _TURBO_WITH_FRAMES.match(part):
            part = f"TURBO {part[given.end() :]}"
        if part.startswith("TURBO "):
            periods.add(int(given[1]) if given else _TURBO_FRAMES)
        manner = max(filter(part.startswith, slots))
        button = part.removeprefix(manner).strip()
        if button == "NOOP":
            continue
        if button not in console.buttons:
            valid = [*filter(None, console.buttons), "NOOP"]
            raise ValueError(
                f"'{button}' is not a button of the {console.name}. {suggestion(button, valid)}"
            )
        slots[manner].add(console.buttons.index(button))
    if len(periods) > 1:
        raise ValueError(f"'{buttons}' has turbo at two rates. Give its buttons the same one.")
    held, tapped, turbo = map(frozenset, slots.values())
    return ButtonCombo(name, held, tapped, turbo, min(periods, default=_TURBO_FRAMES))


def needs_six_buttons(actions: Sequence[ButtonCombo], console: Console) -> bool:
    """Whether any presses a button that only the Genesis's larger pad has."""
    extras = {slot for slot, name in enumerate(console.buttons) if name in SIX_BUTTON_EXTRAS}
    return any(button_cycle(action, console, 1)[:, [*extras]].any() for action in actions)


def button_cycle(
    action: ButtonCombo, console: Console, frame_skip: int, tap: bool = True
) -> np.ndarray:
    """The buttons on each frame: uint8 [frame, button].

    Games that read their input on every other frame miss a shorter tap, so a cycle may span steps.
    A sequence ends with nothing pressed, up to a whole number of steps.
    """
    if action.sequence is not None:
        return np.pad(action.sequence, ((0, -len(action.sequence) % frame_skip), (0, 0)))
    tap_frames = max(frame_skip, 4)
    frames = np.arange(math.lcm(tap_frames, action.turbo_frames if action.turbo else 1))[:, None]
    cycle = np.zeros((len(frames), len(console.buttons)), np.uint8)
    for slots, period in ((action.tapped, tap_frames), (action.turbo, action.turbo_frames)):
        cycle[:, list(slots)] = frames % period < (period // 2 if tap else period)
    cycle[:, list(action.held)] = 1
    return cycle


def nearest_actions(
    buttons: np.ndarray, actions: Sequence[ButtonCombo], frame_skip: int
) -> tuple[list[int], list[bool]]:
    """For each step of these frames [frame, button], the nearest action and whether it is exact.

    An action is near if it shares as many buttons as it gets wrong. Where none is, the step has
    NO_ACTION.
    """
    starts = np.arange(0, len(buttons), frame_skip)
    down = np.maximum.reduceat(buttons, starts).astype(bool)
    slots = np.arange(buttons.shape[1])
    held = np.array([np.isin(slots, [*action.held]) for action in actions])
    pulsed = np.array([np.isin(slots, [*action.tapped, *action.turbo]) for action in actions])
    period = max(action.turbo_frames for action in actions)
    presses = np.pad(buttons.cumsum(axis=0), ((1, 0), (0, 0)))
    ends = np.minimum(starts + frame_skip + period, len(buttons))
    down_nearby = presses[ends] > presses[np.maximum(starts - period, 0)]
    distinct, index = np.unique(np.hstack([down, down_nearby]), axis=0, return_inverse=True)
    patterns, nearby = np.hsplit(distinct, 2)
    wrong = (patterns[:, None] != (held | pulsed)).sum(axis=2)
    # A tap can fall wholly outside a short step, and turbo outside any, between two presses.
    can_rest = pulsed if frame_skip < 4 else np.array([np.isin(slots, [*a.turbo]) for a in actions])
    excused = ((nearby & ~patterns)[:, None] & can_rest).sum(axis=2)
    shared = (patterns[:, None] & (held | pulsed)).sum(axis=2)
    is_near = shared >= wrong - excused
    is_near[:, [action.sequence is not None for action in actions]] = False
    nearest = np.where(is_near, wrong - 0.9 * excused, np.inf).argmin(axis=1)
    is_exact = (is_near & (wrong == excused)).any(axis=1)
    nearest[~is_near.any(axis=1)] = NO_ACTION
    chosen, exact = nearest[index.ravel()].tolist(), is_exact[index.ravel()].tolist()
    for number, action in enumerate(actions):
        if (sequence := action.sequence) is None:
            continue
        for step, start in enumerate(starts):
            if np.array_equal(buttons[start : start + len(sequence)], sequence):
                chosen[step], exact[step] = number, True
    return chosen, exact


class Gamepad:
    """The buttons of each frame. A new action taps at once, and turbo keeps its beat."""

    def __init__(
        self, actions: Sequence[ButtonCombo], console: Console, frame_skip: int, tap: bool = True
    ) -> None:
        self._actions = actions
        cycles = [button_cycle(action, console, frame_skip, tap) for action in actions]
        # Equal buttons are one object, so that a caller sees at once that nothing has changed.
        distinct = {row.tobytes(): row for cycle in cycles for row in cycle}
        self._cycles = [[distinct[row.tobytes()] for row in cycle] for cycle in cycles]
        self.is_sequence = [action.sequence is not None for action in actions]
        # The frames that each action takes.
        self.lengths = [
            len(cycle) if is_sequence else frame_skip
            for cycle, is_sequence in zip(self._cycles, self.is_sequence, strict=True)
        ]
        self.restart()

    def restart(self) -> None:
        self._action = self._frame = self._cycle_began = 0

    @property
    def phase(self) -> tuple[int, int, int]:
        """All that its next frames depend on."""
        return self._action, self._frame, self._cycle_began

    @phase.setter
    def phase(self, phase: tuple[int, int, int]) -> None:
        self._action, self._frame, self._cycle_began = phase

    def next_frame(self, action: int) -> np.ndarray:
        if action != self._action:
            self._action = action
            self._cycle_began = 0 if self._actions[action].turbo else self._frame
        cycle = self._cycles[action]
        buttons = cycle[(self._frame - self._cycle_began) % len(cycle)]
        self._frame += 1
        return buttons
