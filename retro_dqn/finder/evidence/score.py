"""Test a score: a number that rises with play, keeps what we write, and is drawn in one spot."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property

import numpy as np

from retro_dqn.experiments import screens
from retro_dqn.experiments.inputs import repeated
from retro_dqn.experiments.numbers import BYTE, Place, score_types
from retro_dqn.experiments.plays import Plays
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.experiments.screens import Box
from retro_dqn.experiments.tracer import Moment, Tracer
from retro_dqn.finder.evidence.counters import Counter, find_counters, likely_bytes
from retro_dqn.finder.evidence.suspect import IS_A_COPY, Suspect
from retro_dqn.finder.evidence.width import CHANGE_FRAMES, true_place
from retro_dqn.finder.rules import Rule

_WRITTEN, _ALWAYS_WRITTEN = 30, 12  # rising counters, as each costs up to 1,000 frames
_LOOKS = (8, 20, 40, 96)  # frames after a write; some games count up slowly to a new score
_DIGITS_APART = 24  # pixels, or three tiles, at most
_MOST_BITS = 40  # of all that a score gains


class Flaw(Enum):
    """How a rising number's course is unlike the player's score."""

    CLOCK = "rises the same whatever is pressed: a clock"
    PASSIVE = "rises as fast with nothing pressed: points for time, or an opponent's"
    BUSY = "rises with nearly every press: perhaps a count of moves"
    RARE = "rose too seldom to tell from a level's number or a flag"
    UNSTEADY = "falls back too often for a score"


@dataclass(frozen=True, eq=False)
class Score(Suspect):
    keeps_writes: bool | None = None  # None where there was no room to write a higher value
    box: Box | None = None  # where it is drawn
    # It has tens and units, which a bar or the state of some object has not.
    is_number: bool = False

    @cached_property
    def flaw(self) -> Flaw | None:
        counter = self.counter
        lengths, moves = [len(values) for values in counter.runs], counter.moves
        idle_rate, *rates = counter.gains / lengths
        if not counter.follows_play:
            return Flaw.CLOCK
        if idle_rate >= 0.8 * np.sort(rates)[-3:].mean() or counter.gains.argmax() == 0:
            return Flaw.PASSIVE
        if counter.steps.max() <= 2 and moves.sum() > 0.08 * sum(lengths):
            return Flaw.BUSY
        if not self.is_number and (moves.sum() < 3 or moves.max() < 2 <= counter.resets):
            return Flaw.RARE
        return Flaw.UNSTEADY if counter.resets > moves.sum() else None

    @property
    def features(self) -> dict[str, float]:
        counter, gain = self.counter, int(self.counter.gains.sum())
        is_a_count = self.is_number or (self.place.type.is_named and not self.start)
        return {
            "is_a_sound_count": bool(is_a_count and self.box and not self.flaw),
            "is_number": self.is_number,
            "is_drawn": bool(self.box),
            "keeps_writes": bool(self.keeps_writes),
            "follows_play": counter.follows_play,
            "rose_often": counter.moves.sum() >= 3,
            "starts_at_zero": self.start == 0,
            "is_wide": self.place.type.capacity > 256,
            "waits_for_play": not counter.gains[0],
            "gain": math.log2(1 + gain) / _MOST_BITS,
        }

    def describe(self) -> list[str]:
        if self.given:
            return super().describe()
        lines = [f"rose {self.counter.moves.sum()} times in {len(self.counter.runs)} plays"]
        if not self.keeps_writes:
            return [*lines, "leapt too far for a score" if self.keeps_writes is None else IS_A_COPY]
        lines.append("kept a written value, and counted on from that")
        if not (box := self.box):
            return [*lines, "a written value was not drawn in one spot: no number on screen"]
        form = " as a number" * self.is_number
        lines.append(f"each written value was drawn{form} at x {box.x}, y {box.y}")
        return [*lines, self.flaw.value] if self.flaw else lines

    def reward(self, name: str, each: float) -> Rule:
        """A digit that is read alone must also be charged for its fall at a carry."""
        if self.place.type.is_named:
            return Rule({name: self.entry}, {name: {"reward": each}})
        terms = self.place.terms(name)
        return Rule(
            {key: entry for key, (entry, _) in terms.items()},
            {
                key: {"reward": each * worth, "penalty": each * worth}
                for key, (_, worth) in terms.items()
            },
        )


def _units(base: np.ndarray, one_more: np.ndarray, ten_more: np.ndarray) -> list[Box]:
    """Where tens stand just left of units. A high score or an opponent may change elsewhere."""
    tens = screens.display_boxes(base, ten_more)
    return [
        unit
        for unit in screens.display_boxes(base, one_more)
        if any(
            ten.shares_rows(unit)
            and ten.x + ten.width < unit.x + unit.width - 1
            and ten.is_near(unit, _DIGITS_APART)
            for ten in tens
        )
    ]


def _units_box(look: Callable[[int], Sequence[np.ndarray]], value: int, most: int) -> Box | None:
    """`look` writes a value, and gives the screens that follow. A last 0 may go undrawn."""
    for unit, first in ((1, 11), (10, 11), (1, 1)):  # the last, for a game that is played to 21
        if value + (first + 10) * unit <= most:
            films = [look(value + (first + more) * unit) for more in (0, 1, 10)]
            boxes = [box for pictures in zip(*films, strict=True) for box in _units(*pictures)]
            if steady := [box for box in boxes if boxes.count(box) > 1]:
                return steady[0]
    return None


def _try(tracer: Tracer, moment: Moment, suspect: Score) -> Score:
    """Many games draw a number only as it changes, so each write comes just before that."""
    snapshot, place, start = tracer.seek(moment), suspect.place, suspect.start
    inputs = repeated(moment.inputs, _LOOKS[-1])
    change = inputs[:CHANGE_FRAMES]
    zero = place.type.zero or start * (place.type == BYTE and start > 9)
    proven = true_place(tracer, snapshot, change, place, [*score_types(zero), place.type])
    if proven and proven.type.width >= place.type.width:  # a cap defeats the wider trials
        place = proven

    tracer.restore(snapshot)
    before = tracer.read(place)
    tracer.play(change)
    step = tracer.read(place) - before
    if step <= 0 or before + 4 * step >= place.type.capacity:
        return replace(suspect, place=place)
    if tracer.value_after(snapshot, change, place, before + step) != before + 2 * step:
        return replace(suspect, place=place, keeps_writes=False)

    def look(value: int) -> list[np.ndarray]:
        return tracer.run(snapshot, inputs, tracer.screen, _LOOKS, {place: value})

    true, first, second = map(look, (before, before + step, before + 3 * step))
    looks = [
        [screens.display_box(*pair) for pair in ((a, b), (a, c), (b, c))]
        for a, b, c in zip(true, first, second, strict=True)
    ]
    boxes = [box for seen in looks if all(seen) for box in seen if box]
    box = boxes[0] if boxes and all(b.is_near(boxes[0], _DIGITS_APART) for b in boxes) else None
    is_number = bool(box) and place == proven and place.type.width > 1 and place.type.format != "u"
    if not is_number and any(map(screens.display_boxes, true, first)):
        units = _units_box(look, before, place.type.capacity - step - 1)
        box, is_number = units or box, bool(units)
    return replace(suspect, place=place, keeps_writes=True, box=box, is_number=is_number)


def _draws_a_digit(tracer: Tracer, moment: Moment, place: Place) -> int | None:
    """Its address, if one more in this byte changes one spot of the screen. This is cheap."""
    snapshot, inputs = tracer.seek(moment), repeated(moment.inputs, _LOOKS[1])
    value = tracer.read(place)
    true, written = (
        tracer.run(snapshot, inputs, tracer.screen, (12, _LOOKS[1]), {place: value + more})
        for more in (0, 1)
    )
    first, second = map(screens.display_boxes, true, written)
    return place.address if any(box in first and box.width < 48 for box in second) else None


def _drawn_as_its_part(whole: Score, others: Sequence[Score]) -> Score:
    """A score may have been hidden during its own trial."""
    for part in others if whole.keeps_writes and not whole.box else ():
        is_alike = part.place.type.format == whole.place.type.format != "u"
        if is_alike and part.is_number and part.place.is_upper_part_of(whole.place):
            return replace(whole, box=part.box, is_number=True)
    return whole


def _without_neighbours(plays: Plays, suspect: Score) -> Score:
    """A careless carry runs on into the next variable, which also falls by itself."""
    counter = Counter.of(plays, suspect.place, 1)
    while (type_ := counter.place.type).width > 2:
        narrower = Counter.of(
            plays, counter.place.retyped(replace(type_, width=type_.width - 1)), 1
        )
        if narrower.resets >= counter.resets:
            break
        counter = narrower
    return replace(suspect, place=counter.place, counter=counter)


def score_evidence(pool: TracerPool, plays: Plays, quiet: int = 0) -> list[Score]:
    """They may not move in the first `quiet` plays."""
    places = likely_bytes(plays, 1, quiet)
    quick = [
        (moment, p) for p in places[_ALWAYS_WRITTEN:] for moment in plays.first_moves(p, 1)[:1]
    ]
    drawn = pool.surviving(_draws_a_digit, quick)
    chosen = [*plays.hinted, *(p.address for p in places[:_ALWAYS_WRITTEN]), *drawn]
    count = min(len({*chosen} & {place.address for place in places}) + 4, _WRITTEN)
    jobs = [
        (moment, Score(counter.place, counter))
        for counter in find_counters(replace(plays, hinted=chosen), 1, count, quiet)
        for moment in plays.first_moves(counter.place, 1)[:1]
    ]
    tried = pool.surviving(_try, jobs)
    suspects = [_without_neighbours(plays, _drawn_as_its_part(s, tried)) for s in tried]
    return [suspect for suspect in suspects if suspect.counter.moves.any()]
