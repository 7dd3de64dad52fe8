"""What a change in a game's variable means, where subtracting two readings would mislead.

A counter wraps, as when the last life takes 0 to 255. Between the rounds of a fight, the game
empties and refills both health bars. The raw reward stays stable-retro's; hits, the learning reward
and the corrected return follow what happened.
"""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from retro_dqn.integration.loader import Integration
from retro_dqn.integration.rules import term_reward
from retro_dqn.integration.schema import Variable

_HEALTH = re.compile(r"health|hp|energy|life", re.IGNORECASE)
_FOES_HEALTH = re.compile(r"(enemy|boss|rival|opponent|foe|p2).*(health|hp|life)", re.IGNORECASE)
_SHORTEST_BAR = 10  # fewer are lives, and play goes on at 0 of those
_PLAYER, _FOE = 1, -1


class Count(NamedTuple):
    reading: int
    value: int  # with any wrap undone
    highest: int
    largest_move: int = 0  # of a bar, its largest fall

    @property
    def has_run_out(self) -> bool:
        return self.value <= 0 and self.highest >= _SHORTEST_BAR


def true_change(count: Count, reading: int, variable: Variable, is_bar: bool) -> int:
    low, high = variable.bounds
    change, span = reading - count.reading, high - low + 1
    # In a decimal type, stable-retro reads each digit of 0xFF as 5.
    is_all_ones = variable.type[-2] in "dn" and reading == high // 9 * 5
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


class Counters:
    def __init__(self, game: Integration, read: Callable[[str], int]) -> None:
        reward, self._read, self._life = game.scenario.player_reward, read, game.settings.life
        terms = reward.terms
        self._terms = {name: term for name, term in terms.items() if term.measurement == "delta"}
        self._sides = {name: _FOE for name in game.variables if _FOES_HEALTH.search(name)}
        for name, term in self._terms.items():
            if term_reward(term, -1) > max(term_reward(term, 0), 0):
                self._sides[name] = _FOE
            elif term_reward(term, -1) < 0 and (term_reward(term, 1) <= 0 or _HEALTH.search(name)):
                self._sides[name] = _PLAYER
        self._sides |= {self._life: _PLAYER} if self._life else {}
        if _FOE in self._sides.values() and _PLAYER not in self._sides.values():
            # A bar that no rule names still shows that a round was lost.
            unused = [name for name in game.variables if name not in {*terms, *self._sides}]
            self._sides |= {name: _PLAYER for name in unused if _HEALTH.search(name)}
        self._names = sorted({*self._terms, *self._sides})
        self._variables = game.variables

    def restart(self, counts: Mapping[str, Count] | None = None) -> None:
        """`counts` is never changed in place, so an earlier one goes back to its moment."""
        self._readings = [*map(self._read, self._names)]
        fresh = {n: Count(v, v, v) for n, v in zip(self._names, self._readings, strict=True)}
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

    def follow(self, is_lost: bool = False) -> tuple[float, int]:
        """After a frame: what to add to its reward for learning, and the change in `life`."""
        readings = [*map(self._read, self._names)]
        if readings == self._readings:
            return 0.0, 0
        self._readings, after, changes = readings, dict(self.counts), {}
        for name, reading in zip(self._names, readings, strict=True):
            if reading != (count := after[name]).reading:
                changes[name] = true_change(
                    count, reading, self._variables[name], name in self._sides
                )
                value = count.value + changes[name]
                after[name] = Count(reading, value, max(count.highest, value), count.largest_move)
        correction = 0.0
        for name, change in changes.items():
            if self._is_reset(name, change, after, is_lost):
                change = changes[name] = 0
            move = -change if name in self._sides else abs(change)
            if move > after[name].largest_move:
                after[name] = after[name]._replace(largest_move=move)
            as_read = after[name].reading - self.counts[name].reading
            if change != as_read and (term := self._terms.get(name)):
                correction += term_reward(term, change) - term_reward(term, as_read)
        self.counts = after
        return correction, changes.get(self._life or "", 0)
