"""Search RAM by value and by change, with the finder's own ranking and tests."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, zip_longest

import numpy as np

from retro_dqn.experiments.inputs import action_buttons
from retro_dqn.experiments.numbers import BYTE, NUMBER_TYPES, NumberType, Place
from retro_dqn.experiments.plays import Plays, record_plays
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.experiments.trace import record_states
from retro_dqn.experiments.tracer import Moment, Tracer
from retro_dqn.finder.evidence.counters import Counter, find_counters, rank_bytes
from retro_dqn.finder.evidence.health import falling_counters, health_evidence
from retro_dqn.finder.evidence.score import score_evidence
from retro_dqn.finder.evidence.suspect import Suspect
from retro_dqn.finder.evidence.width import CHANGE_FRAMES, true_place
from retro_dqn.finder.rank import rank_players
from retro_dqn.finder.scorer import rank
from retro_dqn.finder.traces.actions import find_pad
from retro_dqn.integration.cheats.files import Cheat
from retro_dqn.integration.rom import Rom
from retro_dqn.integration.state import State

_LEAST_EXAMINED = 20  # a copy may stand before the true place, and then falls behind it
_LISTED_VALUES, _MOST_CHEATS = 8, 4096


@dataclass(frozen=True)
class Query:
    """`values` are those of the first states, in order. `direction` is 1, -1 or 0 for either."""

    values: Sequence[int] = ()
    direction: int = 0
    play_seconds: float = 40
    limit: int = 20
    cheats: Sequence[Cheat] = ()  # to list in place of a search

    @property
    def directions(self) -> list[int]:
        return [self.direction] if self.direction else [1, -1]

    def fits(self, plays: Plays, place: Place) -> bool:
        if [*plays.series(place)[0][: len(self.values)]] != [*self.values]:
            return False
        if not self.direction:
            return True
        # In each play a game may end and start again, which successive states do not.
        restarts = len(plays.traces) * bool(plays.peaceful)
        counter = Counter.of(plays, place, self.direction)
        return bool(counter.moves.any()) and counter.resets <= restarts


@dataclass(frozen=True)
class Candidate:
    place: Place
    values: list[int]
    # Whether the game went on from a value that we wrote; None where that was not tried.
    confirmed: bool | None = None
    name: str = ""


def _by_turns(rankings: Sequence[Iterable]) -> Iterator:
    return (item for items in zip_longest(*rankings) for item in items if item is not None)


def _holding(plays: Plays, query: Query) -> Iterator[Place]:
    """The places that start at the value: by the rank of their bytes, and then the narrowest."""
    ram = plays.traces[0].start
    ranked = [*_by_turns([rank_bytes(plays, d) for d in query.directions])]
    ranks = np.full(len(ram), len(ranked) + 1)
    ranks[np.flatnonzero(sum(trace.count() for trace in plays.traces))] = len(ranked)
    ranks[ranked[::-1]] = range(len(ranked))[::-1]
    found = []
    for number, type_ in enumerate(NUMBER_TYPES):
        starts = np.flatnonzero(
            type_.decode(ram, np.arange(len(ram) - type_.width + 1)) == query.values[0]
        )
        best = ranks[starts[:, None] + range(type_.width)].min(axis=1)
        found.append(np.stack([best, np.full(len(starts), number), starts], axis=1))
    table = np.concatenate(found)
    if query.direction or len(set(query.values)) > 1:
        table = table[table[:, 0] <= len(ranked)]  # it has to move
    for _, number, start in table[np.lexsort(table.T[::-1])]:
        yield Place(int(plays.addresses[start]), NUMBER_TYPES[number])


def likely_places(plays: Plays, query: Query, count: int) -> Iterator[Place]:
    """The best first, and no byte twice."""
    counters = _by_turns([find_counters(plays, way, count) for way in query.directions])
    places = (counter.place for counter in counters if counter.place.type.is_named)
    taken: set[int] = set()
    for place in chain(places, _holding(plays, query) if query.values else ()):
        if taken.isdisjoint(place.span) and query.fits(plays, place):
            taken.update(place.span)
            yield place


def _candidate(plays: Plays, place: Place, confirmed: bool | None) -> Candidate:
    runs = (v[np.flatnonzero(np.diff(v, prepend=v[0] - 1))] for v in plays.series(place))
    return Candidate(
        place, max((run[:_LISTED_VALUES].tolist() for run in runs), key=len), confirmed
    )


def _carrying(tracer: Tracer, moment: Moment, place: Place) -> tuple[Place, Place | None]:
    return place, true_place(tracer, tracer.seek(moment), moment.inputs[:CHANGE_FRAMES], place)


def _examined(
    pool: TracerPool, plays: Plays, query: Query, places: Sequence[Place]
) -> list[Candidate]:
    """With the true type of each, where play gives a change to try it on."""
    jobs = [
        (moment, place)
        for place in (places if plays.traces[0].snapshots else [])
        for moment in (
            plays.first_moves(place, query.direction or 1) or plays.first_moves(place, -1)
        )[:1]
    ]
    proofs, examined = dict(pool.surviving(_carrying, jobs)), []
    for place in places:
        proven = proofs.get(place)
        confirmed = bool(proven) if place in proofs else None
        # A game that caps the value defeats the wider trials, so never narrow a reading.
        is_wider = proven and proven.type.width >= place.type.width and query.fits(plays, proven)
        examined.append(_candidate(plays, proven if proven and is_wider else place, confirmed))
    return examined


def _scores_or_lives(pool: TracerPool, plays: Plays, query: Query) -> list[Candidate]:
    """As `new` finds them: these may be reset or refilled. A drawn 3 may be stored as 2."""
    suspects: Sequence[Suspect]
    if query.direction > 0:
        suspects = [s for s in rank("score", score_evidence(pool, plays)).all if s.box]
    else:
        tried = health_evidence(pool, plays, find_pad(pool).control, falling_counters(plays, None))
        players = rank_players(tried)
        suspects = [*players.sure, *(s for s in players.others if s.is_drawn)]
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


def _of_cheats(pool: TracerPool, plays: Plays, query: Query) -> list[Candidate]:
    """Those whose names suggest a use come first, and of each kind those that moved."""
    by_place: dict[Place, Cheat] = {}
    for cheat in sorted(query.cheats, key=lambda cheat: not cheat.role)[:_MOST_CHEATS]:
        type_ = NumberType("u", cheat.width, cheat.big_endian) if cheat.width <= 4 else BYTE
        place = Place(cheat.address, type_)
        if place.offsets_in(pool.addresses) is not None and query.fits(plays, place):
            by_place.setdefault(place, cheat)

    def order(place: Place) -> tuple[bool, bool]:
        return not by_place[place].role, not any(map(np.ptp, plays.series(place)))

    places = sorted(by_place, key=order)[: query.limit]
    examined = zip(places, _examined(pool, plays, query, places), strict=True)
    return [replace(found, name=by_place[place].name) for place, found in examined]


def search_ram(rom: Rom, states: Sequence[State], query: Query) -> list[Candidate]:
    with TracerPool(rom, states[0]) as pool:
        if len(states) > 1:
            plays = Plays([pool.call(record_states, states)], 0, pool.addresses)
        else:
            plays = record_plays(pool, action_buttons(rom.console), int(60 * query.play_seconds))
        if query.cheats:
            return _of_cheats(pool, plays, query)
        found = _scores_or_lives(pool, plays, query) if query.direction and plays.peaceful else []
        count = max(query.limit, _LEAST_EXAMINED)
        places = [*islice(likely_places(plays, query, count), count)]
        found += sorted(_examined(pool, plays, query, places), key=lambda c: c.confirmed is False)
    found = [form for candidate in found for form in _forms(plays, candidate)]
    first_of_each = {candidate.place: candidate for candidate in found[::-1]}
    return [first_of_each[place] for place in dict.fromkeys(c.place for c in found)][: query.limit]
