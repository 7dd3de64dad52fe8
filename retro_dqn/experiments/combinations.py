"""Which buttons do something together that fewer of them do not."""

from collections.abc import Mapping, Sequence
from itertools import combinations, product

import numpy as np

from retro_dqn.experiments.effects import USUAL_SHARE, Combination, Effects, Presses, attempt
from retro_dqn.experiments.inputs import DIRECTIONS

_MAIN_BUTTONS = 3  # the first ones, which are also tried in pairs
_SIDEWAYS = ("LEFT", "RIGHT")
_DIAGONALS = [*product(("UP", "DOWN"), _SIDEWAYS)]


def _matters(
    effects: Effects, tried: Sequence[Combination], has_lead: bool
) -> dict[Combination, np.ndarray]:
    """For each, bool [moment]: whether it does something, and otherwise without any one button."""

    def lead(combination: Combination, dropped: str = "") -> Combination:
        """A dropped direction still leads, or having walked would count as a new move."""
        return tuple(b for b in combination[:-1] if has_lead and (b != dropped or b in DIRECTIONS))

    def differs(combination: Combination, dropped: str) -> tuple[Presses, Presses]:
        rest = tuple(button for button in combination if dropped and button != dropped)
        return attempt(combination, lead(combination)), attempt(rest, lead(combination, dropped))

    matters = {combination: np.ones(len(effects), bool) for combination in tried}
    # The last button first, as that rules most out. The turn after its first drops them all.
    for place in range(max(map(len, tried), default=0) + 1):
        left = [c for c, row in matters.items() if row.any() and place <= len(c)]
        rows = effects.differ([differs(c, ("", *c)[-1 - place]) for c in left])
        for combination, row in zip(left, rows, strict=True):
            matters[combination] &= row
    return matters


def _mirrors(combination: Combination) -> list[Combination]:
    """Left for right, and in a diagonal also up for down."""
    across = tuple({"LEFT": "RIGHT", "RIGHT": "LEFT"}.get(b, b) for b in combination)
    if combination[:2] not in _DIAGONALS:
        return [combination, across]
    return [(*diagonal, *combination[2:]) for diagonal in _DIAGONALS]


def shares_of(
    effects: Effects, tried: Sequence[Combination], least: float
) -> dict[Combination, float]:
    """The share of the moments at which each matters, where that is at least `least`."""
    at_once = _matters(effects, tried, has_lead=False)
    rare = [c for c in tried if at_once[c].mean() < USUAL_SHARE and c[-1] not in DIRECTIONS]
    in_turn = _matters(effects, rare, has_lead=True)
    shares = {c: float((at_once[c] | in_turn.get(c, False)).mean()) for c in tried}
    # A wall may have hidden a move on one side.
    shares = {c: max(shares.get(mirror, 0) for mirror in _mirrors(c)) for c in tried}
    return {c: share for c, share in shares.items() if share and share >= least}


def with_directions(ways: Sequence[str], buttons: Sequence[str]) -> list[Combination]:
    """Each direction with each button, the likeliest to be needed first."""
    ordered = [way for way in (*_SIDEWAYS, "DOWN", "UP") if way in ways]
    return [(way, button) for way in ordered for button in buttons]


def larger_combinations(
    effects: Effects,
    kept: Mapping[Combination, float],
    ways: Sequence[str],
    buttons: Sequence[str],
    least: float,
) -> dict[Combination, float]:
    """Beyond a direction with a button. One of three is tried only if its parts were `kept`."""
    pairs = [*combinations(buttons[:_MAIN_BUTTONS], 2)]
    moving = [
        (way, *pair)
        for pair in pairs
        for way in _SIDEWAYS
        if all((way, button) in kept for button in pair)
    ]
    diagonals = [diagonal for diagonal in _DIAGONALS if {*diagonal} <= {*ways}]
    shares = shares_of(effects, [*pairs, *moving, *diagonals], least)
    aiming = [
        (*diagonal, button)
        for button in buttons[:2]
        for diagonal in diagonals
        if diagonal in shares and all((way, button) in kept for way in diagonal)
    ]
    return shares | shares_of(effects, aiming, least)
