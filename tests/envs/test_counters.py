"""Counters that wrap, and bars that are reset between rounds."""

import random
from types import SimpleNamespace

import pytest

import retro_dqn
from retro_dqn.envs.games.counters import Counters
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.integration.rules import reward_for
from retro_dqn.integration.schema import Scenario, Variable
from retro_dqn.integration.whole_numbers import WholeNumbers
from tests.support import spec_of
from tests.toys import CLOCK, TICK, X, Y, add, at_least, nes_rom, store, toy, when

FIGHT = {"me": {"penalty": 1}, "foe": {"penalty": -1}}


def _followed(rows, terms, type_="|u1", life=None, won=None, over_at=None):
    """For each row of values after the first: what is learned from, and the change in `life`."""
    scenario, values = Scenario(reward={"variables": terms}), dict(rows[0])
    variables = dict.fromkeys(values, Variable(address=0, type=type_))
    numbers = WholeNumbers(scenario.player_reward, variables)
    game = SimpleNamespace(scenario=scenario, whole_numbers=numbers, variables=variables)
    counters = Counters(game, values.get, life)
    counters.restart()
    for frame, row in enumerate(rows[1:], 1):
        before = dict(values)
        values.update(row)
        correction, change = counters.follow(frame == over_at, won)
        yield reward_for(scenario.player_reward, values, before) + correction, change


def learned(rows, terms, **options):
    return [reward for reward, _ in _followed(rows, terms, **options)]


def follow(rows, terms, type_="|u1", life="me", lost_at=None):
    """The total that is learned from, and the hits, over rows of (me, foe)."""
    named = [{"me": me, "foe": foe} for me, foe in rows]
    rewards, changes = zip(*_followed(named, terms, type_, life, False, lost_at), strict=True)
    return sum(rewards), sum(change < 0 for change in changes)


@pytest.mark.parametrize(
    ("type_", "lives", "hits"),
    [
        ("|u1", [2, 1, 0, 255], 3),
        ("|u1", [0, 255, 2], 1),
        ("<u2", [1, 0, 65535, 3, 2], 3),
        ("|d1", [1, 0, 99], 2),
        ("|d1", [1, 0, 55, 1], 2),
        ("|n1", [2, 1, 0, 5], 3),
        ("|i1", [1, 0, -1, 2], 2),
        ("|u1", [200, 8, 248, 200], 2),
        ("|u1", [255, 0, 255, 40], 2),
        ("|u1", [3, 4, 9], 0),
    ],
)
def test_lives_that_wrap_are_lost_and_a_refill_is_not(type_, lives, hits):
    assert follow([(n, 50) for n in lives], {}, type_)[1] == hits


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([(50, 20), (50, 10), (50, 0), (0, 0), (50, 20)], (20, 0)),  # a flawless round
        ([(20, 50), (10, 50), (0, 50), (0, 0), (20, 50)], (-20, 2)),  # a lost one
        ([(50, 50), (49, 48), (0, 0), (50, 50)], (1, 1)),  # time runs out
        ([(50, 20), (0, 20), (50, 20)], (-50, 1)),  # a pit
        ([(20, 10), (10, 10), (10, 0), (0, 0)], (-10, 2)),  # another enemy's blow
        ([(50, 12), (50, 4), (50, 252)], (16, 0)),  # the killing blow wraps
        ([(50, 0), (50, 240), (50, 232)], (8, 0)),  # a boss appears
    ],
)
def test_only_a_reset_of_the_bars_is_left_out(rows, expected):
    assert follow(rows, FIGHT) == expected


def test_a_refill_neither_pays_nor_costs_and_a_fall_that_loses_the_game_counts():
    both_ways = {"me": {"reward": 1, "penalty": 1}, "foe": {"reward": -1, "penalty": -1}}
    assert follow([(50, 20), (45, 10), (45, 0), (50, 20)], both_ways)[0] == 15
    assert follow([(50, 20), (50, 10), (50, 0), (0, 0)], FIGHT, lost_at=3) == (-30, 1)


@pytest.mark.parametrize("seed", range(5))
def test_a_position_that_wraps_earns_its_true_distance(seed):
    rng, places = random.Random(seed), [0]
    for _ in range(2000):
        places.append(places[-1] + rng.choice([-3, -1, 0, 1, 2, 3]))
    rows = [(place % 256, 0) for place in places]
    assert follow(rows, {"me": {"reward": 1, "penalty": 1}}, life=None)[0] == places[-1] > 256


WALK = [{"x": x, "level": 0, "lives": 3} for x in range(0, 101, 4)]
LEVEL_ENDS = {
    "won as it is reset": ([{"x": 0}], {"won": True, "over_at": 26}, 100),
    "won soon after": ([{"x": 0}, {}, {}], {"won": True, "over_at": 28}, 100),
    "ended, with no win defined": ([{"x": 0}], {"over_at": 26}, 100),
    "the level's number first": ([{"level": 1}, {"x": 102}, {"x": 0}, {"x": 4}], {}, 106),
    "the level's number last": ([{"x": 0}, {"level": 1}, {"x": 4}], {}, 104),
    "and only once": ([{"level": 1, "x": 0}, {"x": 4}, {"x": 8}, {"x": 0}], {}, 100),
    "lost": ([{"x": 0}], {"won": False, "over_at": 26}, 0),
    "the last life": ([{"x": 0, "lives": 2}], {"over_at": 26}, 0),
    "a death in the next level": ([{"level": 1}, {"lives": 2}, {"x": 0}], {}, 0),
    "a trap that leads back": ([{"x": 0}, {"x": 4}, {"level": 1}], {}, 4),
}


@pytest.mark.parametrize("case", LEVEL_ENDS)
def test_going_back_to_the_start_is_free_only_at_a_levels_end(case):
    rows, ending, expected = LEVEL_ENDS[case]
    terms = {"x": {"reward": 1, "penalty": 1}}
    assert sum(learned([*WALK, *rows], terms, type_="<u2", life="lives", **ending)) == expected


@pytest.mark.parametrize(("every", "hits"), [(1, 4), (2, 4), (8, 4), (16, 16)])
def test_a_bar_that_drains_is_one_hit(every, hits):
    hit = when(CLOCK, 0, store(Y, 4), mask=127)
    drain = when(CLOCK, 0, when(Y, 0, add(X, -1), add(Y, -1), holds=False), mask=every - 1)
    rom = nes_rom(TICK + hit + drain, store(X, 16))
    game = toy(rom, {"bar": X}, {"bar": {"penalty": 1}}, {"bar": {"op": "zero"}}, life="bar")
    played = retro_dqn.evaluate(game=game, policy="hold:NOOP", episodes=2)
    assert played.as_json()["hits_taken"] == [hits] * 2


def test_on_the_emulator_the_return_stays_raw():
    rounds = when(CLOCK, 20, store(Y, 0)) + when(CLOCK, 30, store(X, 0))
    rounds += when(CLOCK, 40, store(X, 60)) + when(CLOCK, 50, store(X, 0), store(Y, 30))
    rom = nes_rom(TICK + rounds + when(CLOCK, 60, add(X, -1)), store(X, 60) + store(Y, 30))
    game = toy(rom, {"me": X, "foe": Y, "clock": CLOCK}, FIGHT, {"clock": at_least(70)}, life="me")
    settings = {"env.idle_frames": 0, "reward.clip": None, "reward.life_loss_penalty": 0}
    with VectorEnv(spec_of(game, settings), 1) as envs:
        steps, learned = envs.reset({0: Start(0)}), 0
        while not steps.episodes:
            steps = envs.step([0], [0])
            learned += steps.results["learning_reward"][0]
    assert (steps.episodes[0].raw_return, steps.episodes[0].hits, learned) == (-90, 2, -31)
