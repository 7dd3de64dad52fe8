"""A game's actions: the buttons that do something, alone or together, and each thing once."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from retro_dqn.experiments.buttons import manner_of, only_pauses, only_serves
from retro_dqn.experiments.combinations import larger_combinations, shares_of, with_directions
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
from retro_dqn.experiments.inputs import DIRECTIONS

_MOST_MOMENTS = 12  # at which combinations are tried
_LEAST_SHARE = 1 / 6  # of those. A combination that matters less often is left out
_MOST_COMBINATIONS = 20  # more would slow learning
_SELECT_FRAMES = range(4, 10)
_FEWEST_STEADY_MOMENTS = 4
_SHARE_BY_CHANCE = 0.4  # at most, even of the moments that seemed steady


class FoundActions(NamedTuple):
    singles: list[str]  # such as "LEFT" and "tap B"
    combinations: list[str]  # the most useful first
    buttons: list[str]  # that do something, and not what an earlier one does
    unused: list[str]  # directions and buttons that did nothing
    has_chance: bool  # any press changes the game's random numbers


def _works(effects: Effects, singles: Sequence[str]) -> np.ndarray:
    """bool [single, moment]."""
    return effects.differ([(attempt((single,)), attempt(())) for single in singles])


def _without_chance(effects: Effects, singles: Sequence[str]) -> Effects | None:
    """For a game that mixes the pad into its random numbers, the moments at which none is drawn.

    For how long SELECT is held means nothing to a game, so where that matters, chance does.
    """
    if "SELECT" not in effects.console.buttons:
        return None
    frames = LEAD_FRAMES + PRESS_FRAMES + RELEASE.frames
    tries = [
        (Press("NOOP", 0), Press("SELECT", held), Press("NOOP", frames - held))
        for held in _SELECT_FRAMES
    ]
    if not effects.differ([(tries[0], tries[1])]).any():
        return None
    first, *others = effects.of(tries)
    responds = _works(effects, singles).any(axis=0)
    steady = np.flatnonzero(responds & (first == others).all(axis=0))
    has_chance = _FEWEST_STEADY_MOMENTS <= len(steady) < responds.sum()
    return effects.at(steady.tolist()) if has_chance else None


def _freest(effects: Effects, singles: Sequence[str]) -> Effects:
    """The moments at which the most of them work."""
    counts = _works(effects, singles).sum(axis=0)
    freest = np.argsort(-counts, kind="stable")[:_MOST_MOMENTS]
    return effects.at([moment for moment in freest if counts[moment] or not counts.any()])


def _effects_alone(effects: Effects, singles: Sequence[str], noise: float) -> dict[str, bytes]:
    """Of each that works."""
    shares = _works(effects, singles).mean(axis=1)
    working = [single for single, share in zip(singles, shares, strict=True) if share > noise]
    return {single: effects.of([attempt((single,))]).tobytes() for single in working}


def _effects_when_moving(
    effects: Effects, ways: Sequence[str], buttons: Sequence[str], noise: float
) -> tuple[dict[str, bytes], dict[Combination, float]]:
    """Of each button that changes what some direction does; and how often it does, for each."""
    tried = with_directions(ways, buttons)
    changes = effects.differ([(attempt(c, c[:1]), attempt(c[:1], c[:1])) for c in tried])
    shares = {c: row.mean() for c, row in zip(tried, changes, strict=True) if row.mean() > noise}
    checksums = {
        button: effects.of(attempt((way, button), (way,)) for way in ways).tobytes()
        for _, button in shares
    }
    return checksums, shares


def _first_of_each(effects: Mapping[str, bytes]) -> list[str]:
    firsts: dict[bytes, str] = {}
    for name, effect in effects.items():
        firsts.setdefault(effect, name)
    return [*firsts.values()]


def find_actions(
    effects: Effects, allowed: Sequence[str], listed: Sequence[Combination] = ()
) -> FoundActions:
    """Of the `allowed` buttons. A `listed` combination is kept if it ever matters."""
    steady = _without_chance(effects, allowed)
    effects, noise = (steady, _SHARE_BY_CHANCE) if steady else (effects, 0)
    alone = _effects_alone(effects, allowed, noise)
    effects, least = _freest(effects, allowed), max(noise, _LEAST_SHARE)

    directions = _first_of_each({way: alone[way] for way in DIRECTIONS if way in alone})
    pausing = [
        button
        for button in alone
        if button not in DIRECTIONS
        and only_pauses(effects, button, directions or [b for b in alone if b != button])
    ]
    # A direction that does nothing alone may still change what a button does.
    ways = [way for way in DIRECTIONS if way in directions or way in {*allowed} - {*alone}]
    pressable = [button for button in allowed if button not in (*DIRECTIONS, *pausing)]
    moving, changes = _effects_when_moving(effects, ways, pressable, noise)
    working = [button for button in pressable if button in alone or button in moving]
    buttons = _first_of_each({b: alone.get(b, b"") + moving.get(b, b"") for b in working})

    joining = [b for b in buttons if b not in alone or not only_serves(effects, b, directions)]
    simple = shares_of(effects, with_directions(ways, [b for b in joining if b in alone]), least)
    simple |= {c: share for c, share in changes.items() if c[1] in {*joining} - {*alone}}
    shares = simple | larger_combinations(effects, simple, directions, joining, least)
    asked = shares_of(effects, [c for c in listed if not {*c} & {*pausing}], noise)
    ranked = dict.fromkeys([*asked, *sorted(shares, key=lambda c: shares[c] < USUAL_SHARE)])

    presses = {}
    for button in buttons:
        needed = [(way,) for way, its in simple if its == button and button not in alone]
        presses[button] = manner_of(effects, button, next(iter(needed), ()))
    return FoundActions(
        singles=[*directions, *(presses[button] for button in buttons if button in alone)],
        combinations=[action_of(presses.get(b, b) for b in c) for c in ranked][:_MOST_COMBINATIONS],
        buttons=buttons,
        unused=[button for button in allowed if button not in (*alone, *moving)],
        has_chance=bool(steady),
    )
