"""Search RAM by value and by change."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from retro_dqn.finder.buttons import find_pad
from retro_dqn.finder.counters import Suspect
from retro_dqn.finder.health import player_suspects
from retro_dqn.finder.numbers import INVALID, NUMBER_TYPES, NumberType, Place
from retro_dqn.finder.plays import Plays, action_buttons, record_plays
from retro_dqn.finder.pool import TracerPool
from retro_dqn.finder.scan import Reading, count_moves, depends_on_play, scan
from retro_dqn.finder.score import score_suspects
from retro_dqn.finder.trace import RamTrace, record_states
from retro_dqn.finder.tracer import FRAMES_PER_SAMPLE, Moment, Tracer, offsets_of
from retro_dqn.finder.width import true_place
from retro_dqn.integration.rom import Rom
from retro_dqn.integration.state import State

_EXAMINED = 20
_SHOWN_VALUES = 8
_FRAMES_PER_SECOND = 60


@dataclass(frozen=True)
class Query:
    """`values` are those of the first states, in order. `direction` is 1, -1 or 0 for either."""

    values: Sequence[int] = ()
    direction: int = 0
    play_seconds: float = 40
    limit: int = 20


@dataclass(frozen=True)
class Candidate:
    place: Place
    values: list[int]
    # Whether the game went on from a value that we wrote; None where that was not tried.
    confirmed: bool | None = None

    @property
    def entry(self) -> dict[str, Any]:
        """As data.json has it."""
        return {"address": self.place.address, "type": str(self.place.type)}


def _plausibility(values: list[np.ndarray], direction: int) -> np.ndarray:
    """A score or a life count moves now and then, in one unit, and because of the play."""
    right, wrong = count_moves(values, direction), count_moves(values, -direction)
    moves = right.sum(axis=0).clip(min=1)
    steps = np.concatenate([(np.diff(trace, axis=0) * direction).clip(min=0) for trace in values])
    unit = np.gcd.reduce(steps, axis=0).clip(min=1)
    largest = np.max([trace.max(axis=0) for trace in values], axis=0)
    score = 30 + 2 * (right > 0).mean(axis=0) + 3 * np.log2(right.max(axis=0).clip(1, 5))
    score += 4 * depends_on_play(values) - 4 * wrong.sum(axis=0) / moves
    score -= 2 * np.log2((steps.sum(axis=0) / moves / unit).clip(min=1))
    score -= 0.1 * np.log2(unit * (2 + largest).clip(min=1).astype(float))
    smallest = np.min([trace.min(axis=0) for trace in values], axis=0)
    score -= 4 * (largest - smallest == unit)  # two values only: a flag
    is_play = len(values) > 1  # successive states make one trace
    if is_play:
        # Positions and animations move in bursts, sample after sample.
        in_bursts = ((steps[1:] > 0) & (steps[:-1] > 0)).sum(axis=0)
        score -= 6 * in_bursts / moves + 10 * moves / len(steps)
    # One move back on each trace is allowed for, as a game may end and start again.
    is_steady = (wrong <= is_play).all(axis=0) & (right.sum(axis=0) > wrong.sum(axis=0))
    is_valid = np.all([(trace != INVALID).all(axis=0) for trace in values], axis=0)
    return score.clip(min=0.1) * (is_steady & is_valid)


def moving_readings(
    traces: Sequence[RamTrace], addresses: np.ndarray, query: Query
) -> list[Reading]:
    directions = [query.direction] if query.direction else [1, -1]
    wanted = np.array(query.values, np.int64)[:, None]

    def has_values(values: list[np.ndarray]) -> np.ndarray:
        return np.all(values[0][: len(wanted)] == wanted, axis=0)

    def could_be(values: list[np.ndarray]) -> np.ndarray:
        starts_right = np.all(values[0][:1] == wanted[:1], axis=0)
        if len(wanted) and not query.direction:
            return starts_right
        steady = [(count_moves(values, -way) <= 1).all(axis=0) for way in directions]
        return starts_right & np.any(steady, axis=0)

    def score(values: list[np.ndarray]) -> np.ndarray:
        best = np.max([_plausibility(values, way) for way in directions], axis=0)
        if len(wanted) and not query.direction:  # any movement beats none
            best = best.clip(min=0.05 / (1 + count_moves(values, 1).sum(axis=0)))
        return best * has_values(values)

    return scan(traces, addresses, could_be, score)


def _distinct_run(series: np.ndarray) -> list[int]:
    return series[np.flatnonzero(np.diff(series, prepend=series[0] - 1))][:_SHOWN_VALUES].tolist()


def _carrying(tracer: Tracer, moment: Moment, place: Place) -> tuple[Place, Place | None]:
    return place, true_place(tracer, tracer.seek(moment), moment.inputs[:2], place)


def _candidate(plays: Plays, place: Place, confirmed: bool | None) -> Candidate:
    return Candidate(place, max(map(_distinct_run, plays.series(place)), key=len), confirmed)


def _examined(
    pool: TracerPool, plays: Plays, readings: list[Reading], query: Query
) -> list[Candidate]:
    """With the true type of each, where play gives a change to try it on."""
    jobs = [
        (plays.traces[change[0]].moment(change[1]), reading.place)
        for reading in readings
        if plays.traces[0].snapshots
        and (change := reading.first_change(query.direction or 1) or reading.first_change(-1))
    ]
    proofs, examined = dict(pool.surviving(_carrying, jobs)), []
    for reading in readings:
        place, proven = reading.place, proofs.get(reading.place)
        confirmed = bool(proven) if place in proofs else None
        # A game that caps the value defeats the wider trials, so never narrow a reading.
        if proven and proven.type.width >= place.type.width:
            still_fits = not query.values or plays.series(proven)[0][0] == reading.start
            place = proven if still_fits else place
        examined.append(_candidate(plays, place, confirmed))
    # A wide value's upper byte moves the same way, and gives its rank to the whole.
    wholes = [found for found in examined if found.confirmed]
    examined = [
        next((whole for whole in wholes if found.place.is_upper_part_of(whole.place)), found)
        for found in examined
    ]
    return sorted(examined, key=lambda found: found.confirmed is False)


def _scores_or_lives(pool: TracerPool, plays: Plays, query: Query) -> list[Candidate]:
    """As `new` finds them: these may be reset or refilled. A shown 3 may be stored as 2."""
    suspects: Sequence[Suspect]
    if query.direction > 0:
        suspects = [suspect for suspect in score_suspects(pool, plays) if suspect.box]
    else:
        tried = player_suspects(pool, plays, find_pad(pool).control, None, False)
        suspects = [suspect for suspect in tried if suspect.is_sure or suspect.is_shown]
    below = (0, 1) if query.direction < 0 else (0,)
    return [
        _candidate(plays, suspect.place, True)
        for suspect in suspects
        if suspect.place.type.is_named
        and (not query.values or query.values[0] - suspect.start in below)
    ]


def _forms(plays: Plays, found: Candidate) -> list[Candidate]:
    """A score that is read too narrowly wraps, so it is also offered with its leading zeros."""
    place = found.place
    padded = place.retyped(NumberType("u", 4, place.type.big_endian))
    rises = found.values[:1] < found.values[1:2]
    if not (rises and place.type.format == "u" and place.type.width > 1):
        return [found]
    reads_the_same = all(map(np.array_equal, plays.series(padded), plays.series(place)))
    return [found, replace(found, place=padded)] if reads_the_same else [found]


def _still_places(plays: Plays, value: int, count: int) -> list[Candidate]:
    """Places that hold the value and never moved, narrowest first."""
    memory = plays.traces[0].start
    taken = np.zeros(len(memory), bool)
    for trace in plays.traces:
        taken[trace.offsets] = taken[trace.dropped] = True
    found: list[Candidate] = []
    for type_ in NUMBER_TYPES:
        starts = np.arange(len(memory) - type_.width + 1)
        for start in starts[type_.decode(memory, starts) == value]:
            if len(found) >= count:
                return found
            place, span = (
                Place(int(plays.addresses[start]), type_),
                slice(start, start + type_.width),
            )
            if not taken[span].any() and offsets_of(plays.addresses, place) is not None:
                taken[span] = True
                found.append(Candidate(place, [value]))
    return found


def samples_in(seconds: float) -> int:
    return max(int(seconds * _FRAMES_PER_SECOND / FRAMES_PER_SAMPLE), 1)


def search_ram(rom: Rom, states: Sequence[State], query: Query) -> list[Candidate]:
    with TracerPool(rom, states[0]) as pool:
        found = []
        if len(states) > 1:
            plays = Plays(pool.map(record_states, [(states,)]), 0, pool.addresses)
        else:
            plays = record_plays(pool, action_buttons(rom.console), samples_in(query.play_seconds))
            found = _scores_or_lives(pool, plays, query) if query.direction else []
        readings = moving_readings(plays.traces, pool.addresses, query)
        found += _examined(pool, plays, readings[: max(query.limit, _EXAMINED)], query)
    found = [form for candidate in found for form in _forms(plays, candidate)]
    if len(set(query.values)) == 1 and not query.direction:
        found += _still_places(plays, query.values[0], query.limit)
    first_of_each = {candidate.place: candidate for candidate in found[::-1]}
    return [first_of_each[place] for place in dict.fromkeys(c.place for c in found)][: query.limit]
