"""A score or a distance in parts is one number."""

import json
import random
from itertools import pairwise

import pytest

from retro_dqn.integration.schema import DataFile, Scenario
from retro_dqn.integration.whole_numbers import WholeNumbers
from retro_dqn.setup.request import Request
from retro_dqn.setup.resolve import resolve
from retro_dqn.setup.settings.rewards import settle_reward
from tests.envs.test_counters import learned
from tests.support import THEIR_GAMES
from tests.toys import CLOCK, TICK, X, Y, Z, add, nes_rom, pressing, toy, when


def parts_of(game):
    folder = THEIR_GAMES / f"{game}-v0"
    variables = DataFile(**json.loads((folder / "data.json").read_bytes())).info
    scenario = Scenario(**json.loads((folder / "scenario.json").read_bytes()))
    return list(WholeNumbers(scenario.player_reward, variables).parts.values())


@pytest.mark.parametrize(
    ("game", "expected"),
    [
        ("Bowling-Atari2600", [{"scoreLo": 1, "scoreHi": 100}]),
        ("Alien-Atari2600", [{f"score{n}": 10**n for n in range(5)}]),
        ("SuperStarWars-Snes", [{f"score{n}": 10**n for n in range(8)}]),  # one is mistyped
        ("HuntForRedOctober-Snes", [{"progress": 1, "level": 256}]),
        ("Cadash-Genesis", []),
        ("Tennis-Atari2600", []),
        ("ComixZone-Genesis", []),
    ],
)
def test_stable_retros_folders(game, expected):
    assert parts_of(game) == expected


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("base", "count"), [(256, 2), (10, 5), (100, 3)])
@pytest.mark.parametrize("takes_back", [True, False])
def test_each_frame_is_learned_as_the_whole_numbers_change(seed, base, count, takes_back):
    rng, values = random.Random(seed), [0]
    for _ in range(200):
        values.append(values[-1] + rng.choice([0, 1, 7, 64, 130]))
    terms = {f"n{p}": {"reward": base**p, "penalty": base**p * takes_back} for p in range(count)}
    rows = [{f"n{p}": value // base**p % base for p in range(count)} for value in values]
    assert learned(rows, terms) == [after - before for before, after in pairwise(values)]


@pytest.mark.parametrize(
    ("more", "scale"),
    [
        ({"score1": {"reward": 10, "penalty": 10}, "score6": {"reward": 1e6}}, 1),
        ({"score1": {"reward": 10, "penalty": 10}, "jackpot": {"reward": 1e6}}, 0.1),
    ],
)
def test_the_scale_follows_what_is_earned(more, scale):
    count = when(CLOCK, 0, pressing("A", add(X, 1)), mask=3) + when(X, 10, add(X, -10), add(Y, 1))
    variables = dict(zip(["score0", *more], (X, Y, Z), strict=True))
    game = toy(nes_rom(TICK + count), variables, {"score0": {"reward": 1, "penalty": 1}} | more)
    assert settle_reward(*resolve(Request(str(game))))[1].reward.scale == scale
