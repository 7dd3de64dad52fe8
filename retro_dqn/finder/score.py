"""Find the score: a number that rises with play, keeps what we write, and is drawn in one spot."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import permutations

import numpy as np

from retro_dqn.finder import screens
from retro_dqn.finder.counters import Counter, Suspect, find_counters, without_parts
from retro_dqn.finder.digits import units_box
from retro_dqn.finder.numbers import BYTE, Place, score_types
from retro_dqn.finder.plays import Plays
from retro_dqn.finder.pool import TracerPool
from retro_dqn.finder.rules import Rule
from retro_dqn.finder.tracer import Moment, Tracer
from retro_dqn.finder.width import true_place

_SUSPECTS = 30
_LOOKS = (2, 3, 5, 14)  # the samples from each screen to the next
_DIGITS_APART = 24
_BUSIEST_SCORING = 0.08
_PASSIVE = "rises as fast with nothing pressed: points for time, or an opponent's"


@dataclass
class Score(Suspect):
    keeps_writes: bool = False
    box: screens.Box | None = None
    # It has tens and units, which a bar or the state of some object has not.
    is_number: bool = False
    is_passive: bool = False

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


def _screens(
    tracer: Tracer, snapshot: bytes, inputs: np.ndarray, place: Place, value: int
) -> list[np.ndarray]:
    tracer.restore(snapshot)
    tracer.write(place, value)
    seen = []
    for part in np.split(inputs, np.cumsum(_LOOKS))[:-1]:
        tracer.play(part)
        seen.append(tracer.screen())
    return seen


def _try(tracer: Tracer, moment: Moment, place: Place, start: int) -> Score:
    """Many games draw a number only as it changes, so each write comes just before that."""
    snapshot, suspect = tracer.seek(moment), Score(place, start)
    inputs = np.resize(moment.inputs, (sum(_LOOKS), moment.inputs.shape[1]))
    zero = place.type.zero or start * (place.type == BYTE and start > 9)
    proven = true_place(tracer, snapshot, inputs[:2], place, [*score_types(zero), place.type])
    if proven and proven.type.width >= place.type.width:  # a cap defeats the wider trials
        place = suspect.place = proven

    tracer.restore(snapshot)
    before = tracer.read(place)
    tracer.play(inputs[:2])
    step = tracer.read(place) - before
    others = [before + step, before + 3 * step]
    if step <= 0 or others[-1] + step >= place.type.capacity:
        suspect.evidence.append("leapt too far for a score")
        return suspect
    tracer.restore(snapshot)
    tracer.write(place, others[0])
    tracer.play(inputs[:2])
    suspect.keeps_writes = tracer.read(place) == others[0] + step
    if not suspect.keeps_writes:
        suspect.evidence.append("the game undid a written value: a copy or a display value")
        return suspect
    suspect.evidence.append("kept a written value, and counted on from that")

    look = partial(_screens, tracer, snapshot, inputs, place)
    true, first, second = map(look, (before, *others))
    looks = [
        [screens.display_box(*pair) for pair in ((a, b), (a, c), (b, c))]
        for a, b, c in zip(true, first, second, strict=True)
    ]
    boxes = [box for seen in looks if all(seen) for box in seen if box]
    if boxes and all(box.is_near(boxes[0], _DIGITS_APART) for box in boxes):
        suspect.box = boxes[0]
        suspect.is_number = place == proven and place.type.width > 1 and place.type.format != "u"
    if not suspect.is_number and any(map(screens.display_boxes, true, first)):
        units = units_box(look, before, place.type.capacity - step - 1)
        suspect.box, suspect.is_number = units or suspect.box, bool(units)
    if box := suspect.box:
        form = " as a number" * suspect.is_number
        suspect.evidence.append(f"each written value was drawn{form} at x {box.x}, y {box.y}")
    else:
        suspect.evidence.append("a written value was not drawn in one spot: no number on screen")
    return suspect


def _needs_play(counter: Counter) -> bool:
    """An opponent's score and a clock rise as fast when nothing is pressed."""
    rates = counter.gains / [len(values) for values in counter.runs]
    return bool(rates[0] < 0.8 * np.sort(rates[1:])[-3:].mean())


def _doubt(counter: Counter) -> str | None:
    if not counter.follows_play:
        return "rises the same whatever is pressed: a clock"
    if not _needs_play(counter):
        return _PASSIVE
    samples = sum(map(len, counter.runs))
    if counter.steps.max() <= 2 and counter.moves.sum() > _BUSIEST_SCORING * samples:
        return "rises with nearly every press: perhaps a count of moves"
    if counter.moves.sum() < 3 or counter.moves.max() < 2 <= counter.resets:
        return "rose too seldom to tell from a level's number or a flag"
    if counter.resets > counter.moves.sum():
        return "falls back too often for a score"
    return None


def _without_neighbours(plays: Plays, place: Place) -> Place:
    """A careless carry runs on into the next variable, which also falls by itself."""
    while place.type.width > 2:
        narrower = place.retyped(replace(place.type, width=place.type.width - 1))
        if Counter.of(plays, narrower, 1).resets >= Counter.of(plays, place, 1).resets:
            break
        place = narrower
    return place


def score_suspects(pool: TracerPool, plays: Plays, quiet: int = 0) -> list[Score]:
    """The best first. They may not move in the first `quiet` plays."""
    jobs = [
        (moment, counter.place, counter.start)
        for counter in find_counters(plays, 1, _SUSPECTS, quiet)
        for moment in plays.first_moves(counter.place, 1)[:1]
    ]
    ranked = []
    tried = pool.surviving(_try, jobs)
    for part, whole in permutations(tried, 2):  # a score may have been hidden during one trial
        if part.is_number and whole.keeps_writes and part.place.is_upper_part_of(whole.place):
            is_alike = part.place.type.format == whole.place.type.format != "u"
            if is_alike and not whole.box:
                whole.box, whole.is_number, whole.evidence = part.box, True, part.evidence
    for suspect in tried:
        suspect.place = _without_neighbours(plays, suspect.place)
        counter = Counter.of(plays, suspect.place, 1)
        if not counter.moves.any():
            continue
        suspect.start, doubt = counter.start, _doubt(counter)
        rose = f"rose {counter.moves.sum()} times in {len(counter.runs)} trial plays"
        suspect.evidence = [rose, *suspect.evidence, *filter(None, [suspect.box and doubt])]
        is_a_count = suspect.is_number or (suspect.place.type.is_named and not suspect.start)
        suspect.is_sure = bool(suspect.box and is_a_count and not doubt)
        suspect.is_passive = suspect.is_number and doubt == _PASSIVE
        rank = (suspect.is_sure, suspect.is_number, bool(suspect.box), suspect.keeps_writes)
        size = (suspect.start == 0, suspect.place.type.capacity > 256, counter.gains.sum())
        ranked.append(((*rank, counter.follows_play, *size), suspect))
    best_first = [suspect for _, suspect in sorted(ranked, key=lambda item: item[0], reverse=True)]
    return without_parts(best_first)


def opponent_of(score: Score, suspects: list[Score], plays: Plays) -> Score | None:
    """A number of the same form, beside the score, that rises while the player does nothing."""
    for other in suspects:
        if other is not score and other.box and score.box and other.box.shares_rows(score.box):
            ours, theirs = (Counter.of(plays, s.place, 1) for s in (score, other))
            is_twin = other.place.type == score.place.type and other.start == score.start
            if is_twin and theirs.follows_play and theirs.gains[0] > ours.gains[0]:
                return other
    return None
