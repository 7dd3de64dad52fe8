"""Ranking, from traces and evidence that are written down here. No emulator runs."""

import dataclasses
import random

import numpy as np
import pytest

from retro_dqn.experiments.numbers import BYTE, NumberType, Place, score_types
from retro_dqn.experiments.plays import Plays
from retro_dqn.experiments.screens import Box
from retro_dqn.experiments.trace import TraceWriter
from retro_dqn.finder.evidence.counters import Counter, find_counters
from retro_dqn.finder.evidence.health import Ending, Health
from retro_dqn.finder.evidence.score import Flaw, Score
from retro_dqn.finder.rank import opponent_of, rank_bosses, rank_players, twin_of
from retro_dqn.finder.scorer import rank
from retro_dqn.tools.ram.search import Query, likely_places

WORD = NumberType("u", 2)


def plays_of(*tables):
    """Each table is RAM [sample, address] in one play."""
    traces = []
    for first, *rest in np.array(tables, np.uint8):
        writer = TraceWriter(first)
        for ram in rest:
            writer.add(ram)
        traces.append(writer.finish(np.zeros(0)))
    return Plays(traces, int(len(traces) > 1), np.arange(len(first)))


def counter(place, idle, active):
    return Counter(place, [np.repeat(values, 20) for values in (idle, active)], 0, peaceful=1)


def health(address, start, falls_idly, ending=Ending.STOPPED, type_=BYTE):
    place, falling = Place(address, type_), [start, start - 1, start - 2]
    moves = counter(place, falling if falls_idly else [start] * 3, falling)
    return Health(place, moves, keeps_writes=True, step=1, ending=ending)


def score(address, idle, active, **evidence):
    place = Place(address, BYTE)
    drawn = {"keeps_writes": True, "box": Box(address, 0, 8, 8), "is_number": True}
    return Score(place, counter(place, idle, active), **drawn | evidence)


def places(suspects):
    return [suspect.place for suspect in suspects]


def test_evidence_cannot_be_changed():
    with pytest.raises(dataclasses.FrozenInstanceError):
        health(0, 3, True).ending = Ending.NONE


def test_lives_beat_ammunition_and_a_waves_last_enemy_unless_a_hint_says_otherwise():
    ammunition, wave = health(0, 30, False, Ending.NONE), health(4, 20, False, Ending.NEW_SCENE)
    suspects = [ammunition, wave, lives := health(8, 3, True)]
    ranking = rank_players(suspects)
    assert (places(ranking.sure), places(ranking.others)) == (
        [lives.place],
        [wave.place, ammunition.place],
    )
    assert places(rank_players(suspects, start=30).sure) == [ammunition.place]
    assert rank_players(suspects, start=31).best is None


def test_a_byte_of_a_wider_value_is_no_rival():
    whole = health(0, 300, True, type_=WORD)
    assert places(rank_players([health(1, 3, True), whole]).all) == [whole.place]


def test_a_boss_is_sure_only_where_it_stands_out_or_is_hinted():
    boss, minion, rival = health(0, 40, False), health(4, 3, False), health(8, 30, False)
    assert places(rank_bosses([minion, boss]).sure) == [boss.place]
    assert rank_bosses([rival, boss]).best is rank_bosses([]).best is None
    assert places(rank_bosses([rival, boss], start=30).sure) == [rival.place]
    assert rank_bosses([minion, boss], start=41).best is None


def test_a_fighter_built_like_the_player_is_its_twin():
    player, fighter = health(0, 40, True), health(4, 40, False)
    assert twin_of(player, [health(8, 40, True), health(12, 9, False), fighter]) is fighter


def test_the_score_needs_play_and_an_opponents_does_not():
    ours, theirs = score(0, [0] * 5, range(5)), score(4, range(5), [0, 0, 1, 1, 2])
    clock, hidden = score(8, range(5), range(5)), score(12, [0] * 5, range(5), box=None)
    ranking = rank("score", [clock, hidden, theirs, ours])
    assert (ranking.sure, theirs.flaw, clock.flaw) == ([ours], Flaw.PASSIVE, Flaw.CLOCK)
    assert opponent_of(ours, ranking.all) is theirs


def test_ram_lists_the_places_that_fit_a_value_and_a_direction():
    """A health of two bytes, a flicker, a constant, and a score."""

    def play(hits):
        health = [300 - 20 * min(n // 10, hits) for n in range(60)]
        return [
            [h % 256, h // 256, 99, n % 2, 99, 44, 99, (300 - h) // 20]
            for n, h in enumerate(health)
        ]

    plays = plays_of(play(0), play(2), play(4))

    def found(*query):
        return [*likely_places(plays, Query(*query), 20)]

    assert found([300]) == found([300], -1) == [Place(0, WORD)]
    assert found([44]) == [Place(0, BYTE), Place(5, BYTE)]
    assert found([0], 1) == [Place(7, BYTE)] and found([300], 1) == []


def test_digits_are_read_from_the_tile_that_their_highest_starts_at():
    """With 1 as the tile for 0, they also pass for a number in hundreds that leaps at a carry."""
    scores = [0, *np.repeat(range(1, 30), 3)]
    plays = plays_of([[1 + score // 10, 99, 200, 99, 1 + score % 10] for score in scores])
    (best,) = (c for c in find_counters(plays, 1, count=2) if c.place.type.width > 1)
    assert (best.start, best.gains.tolist(), set(best.steps)) == (0, [29], {1})


def test_every_form_of_score_reads_back_and_adds_up_from_its_terms():
    rng = random.Random(0)
    for type_ in score_types(0x25):
        place, value = Place(100, type_), rng.randrange(type_.capacity)
        data = type_.encode(value)
        assert (
            type_.value_of(data) == type_.decode(np.array(data, np.uint8), np.array([0])) == value
        )
        if not type_.is_named:
            at = dict(zip(place.span, data, strict=True))
            read = {"|u1": lambda byte: byte - type_.zero, "|d1": lambda byte: int(f"{byte:x}")}  # noqa: B023
            terms = place.terms("score").values()
            assert sum(read[e["type"]](at[e["address"]]) * worth for e, worth in terms) == value
