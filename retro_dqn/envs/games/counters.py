"""What a change in a game's variable means, where subtracting two readings would mislead.

A counter wraps, as when the last life takes 0 to 255. A score in parts carries. Between the rounds
of a fight, the game empties and refills both health bars, and at a level's end it puts the player
back to the start. The raw reward stays stable-retro's; hits, the learning reward and the corrected
return follow what happened.
"""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from retro_dqn.integration.loader import Integration
from retro_dqn.integration.rules import term_reward

_HEALTH = re.compile(r"health|hp|energy|life", re.IGNORECASE)
_FOES_HEALTH = re.compile(r"(enemy|boss|rival|opponent|foe|p2).*(health|hp|life)", re.IGNORECASE)
_LEVEL = re.compile(r"(level|stage|world|zone|act|area|mission)[ _-]?(hi|lo)?", re.IGNORECASE)
_SHORTEST_BAR = 10  # fewer are lives, and play goes on at 0 of those
_PLAYER, _FOE = 1, -1
# A drawn bar slides down a point every frame or few. Games spare a player for longer after a hit.
LONGEST_PAUSE_IN_A_HIT_FRAMES = 8


class Count(NamedTuple):
    reading: int
    value: int  # with any wrap undone
    highest: int
    largest_move: int = 0  # of a bar, its largest fall
    # A level's end and the leap back to the next one's start may come in either order.
    leap_cost: float = 0.0  # of its last move, if that was a leap back
    may_leap_back: bool = False

    @property
    def has_run_out(self) -> bool:
        return self.value <= 0 and self.highest >= _SHORTEST_BAR


def true_change(
    count: Count, reading: int, bounds: tuple[int, int], is_decimal: bool, is_bar: bool
) -> int:
    low, high = bounds
    change, span = reading - count.reading, high - low + 1
    # In a decimal type, stable-retro reads each digit of 0xFF as 5.
    is_all_ones = is_decimal and reading == high // 9 * 5
    if is_bar and is_all_ones and count.reading == 0 < count.highest < reading:
        return -1
    if is_bar and count.value < count.reading and reading <= count.highest:
        return reading - count.value  # refilled, after it wrapped
    if 2 * abs(change) <= span:
        return change
    wrapped = change - span if change > 0 else change + span
    if is_bar:  # which may be emptied or filled at a stroke, but never passes its top
        most = max(2 * count.largest_move, span // 8) if count.highest else 1
        return wrapped if reading > count.highest and -wrapped <= max(most, 1) else change
    return wrapped if abs(wrapped) <= max(2 * count.largest_move, span // 64, 1) else change


class Hits:
    """A bar that drains after a hit is one hit, however many frames that takes."""

    def __init__(self, frames_since_fall: int = LONGEST_PAUSE_IN_A_HIT_FRAMES) -> None:
        self.frames_since_fall = frames_since_fall

    def begins(self, change: int) -> bool:
        """After each frame, given the change in `life`."""
        is_new = change < 0 and self.frames_since_fall >= LONGEST_PAUSE_IN_A_HIT_FRAMES
        self.frames_since_fall = 0 if change < 0 else self.frames_since_fall + 1
        return is_new


class Counters:
    def __init__(self, game: Integration, read: Callable[[str], int], life: str | None) -> None:
        self._numbers, self._life = game.whole_numbers, life
        self._variables, self._raw_terms = game.variables, game.scenario.player_reward.terms
        self._read, terms = read, self._numbers.reward.terms
        self._terms = {name: term for name, term in terms.items() if term.measurement == "delta"}
        self._sides = {name: _FOE for name in game.variables if _FOES_HEALTH.search(name)}
        for name, term in self._terms.items():
            if term_reward(term, -1) > max(term_reward(term, 0), 0):
                self._sides[name] = _FOE
            elif term_reward(term, -1) < 0 and (term_reward(term, 1) <= 0 or _HEALTH.search(name)):
                self._sides[name] = _PLAYER
        self._sides |= {life: _PLAYER} if life else {}
        if _FOE in self._sides.values() and _PLAYER not in self._sides.values():
            # A bar that no rule names still shows that a round was lost.
            unused = [name for name in game.variables if name not in {*terms, *self._sides}]
            self._sides |= {name: _PLAYER for name in unused if _HEALTH.search(name)}
        # Those that earn one way and cost the other, and so would charge for a level's end.
        self._progress = [
            name
            for name, term in self._terms.items()
            if term.op is None and term.reward * term.penalty > 0
            if self._sides.get(name) != _PLAYER
        ]
        self._levels = [n for n in game.variables if self._progress and _LEVEL.fullmatch(n)]
        self._names = sorted({*self._terms, *self._sides})
        parts = [part for number in self._numbers.parts.values() for part in number]
        self._watched = sorted({*self._names, *parts, *self._levels})

    def restart(self, counts: Mapping[str, Count] | None = None) -> None:
        """`counts` is never changed in place, so an earlier one goes back to its moment."""
        self._readings = [*map(self._read, self._watched)]
        values = map(self._numbers.reader(self._read), self._names)
        fresh = {n: Count(v, v, v) for n, v in zip(self._names, values, strict=True)}
        self.counts = counts or fresh

    def _is_reset(self, name: str, change: int, after: Mapping[str, Count], is_lost: bool) -> bool:
        side, before = self._sides.get(name), self.counts[name]
        others = [other for other, its in self._sides.items() if side and its == -side]
        if side and change > 0:  # the winner's bar is topped up with the loser's
            empty = [bar for bar in (name, *others) if self.counts[bar].has_run_out]
            return any(after[bar].value > max(after[bar].largest_move, 1) for bar in empty)
        if -change <= max(before.largest_move, 1):
            return False
        is_emptied = after[name].value <= 0 and not (is_lost and side == _PLAYER)
        return is_emptied and any(after[bar].has_run_out for bar in others)

    def _move_counts(
        self, readings: Mapping[str, int], after: dict[str, Count], is_lost: bool
    ) -> dict[str, int]:
        """The true change of each that has moved."""
        read, changes = self._numbers.reader(readings.__getitem__), {}
        for name, count in self.counts.items():
            if (reading := read(name)) != count.reading:
                bounds, is_decimal = self._numbers.bounds(name), self._variables[name].is_decimal
                changes[name] = true_change(count, reading, bounds, is_decimal, name in self._sides)
                value = count.value + changes[name]
                highest = max(count.highest, value)
                after[name] = count._replace(reading=reading, value=value, highest=highest)
        return {n: 0 if self._is_reset(n, c, after, is_lost) else c for n, c in changes.items()}

    def _leap_cost(self, name: str, change: int) -> float:
        """0 for any move but a leap back."""
        is_leap = abs(change) > max(self.counts[name].largest_move, 1)
        cost = -term_reward(self._terms[name], change) if name in self._progress else 0
        return cost if is_leap and cost > 0 else 0.0

    def _refund(self, after: dict[str, Count], changes: Mapping[str, int], is_end: bool) -> float:
        """What the leaps back that go with a level's end have cost. One at a lost life stands."""
        refund, is_hit = 0.0, changes.get(self._life or "", 0) < 0
        for name in self._progress:
            count = after[name]
            cost = self._leap_cost(name, changes[name]) if name in changes else count.leap_cost
            may_leap_back = (count.may_leap_back or is_end) and not is_hit
            if cost and may_leap_back:
                refund, cost, may_leap_back = refund + cost, 0.0, False
            after[name] = count._replace(leap_cost=cost, may_leap_back=may_leap_back)
        return refund

    def follow(self, is_over: bool = False, won: bool | None = None) -> tuple[float, int]:
        """After a frame: what to add to its reward for learning, and the change in `life`."""
        readings = [*map(self._read, self._watched)]
        if readings == self._readings and not is_over:
            return 0.0, 0
        before = dict(zip(self._watched, self._readings, strict=True))
        now = dict(zip(self._watched, readings, strict=True))
        self._readings, after = readings, dict(self.counts)
        changes = self._move_counts(now, after, is_lost=is_over and not won)
        is_next_level = any(now[name] > before[name] for name in self._levels)
        correction = self._refund(after, changes, is_next_level or (is_over and won is not False))
        for name, change in changes.items():
            move = -change if name in self._sides else abs(change)
            if move > after[name].largest_move and not self._leap_cost(name, change):
                after[name] = after[name]._replace(largest_move=move)
            if term := self._terms.get(name):
                parts = self._numbers.parts.get(name, [name])
                paid = sum(term_reward(self._raw_terms[p], now[p] - before[p]) for p in parts)
                correction += term_reward(term, change) - paid
        self.counts = after
        return correction, changes.get(self._life or "", 0)
