"""The env's one signal for play that is stuck."""

import numpy as np
import pytest

import retro_dqn
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.vector.vector_env import VectorEnv
from tests.support import spec_of, write_files
from tests.toys import X, Z, add, nes_rom, pressing, store, toy

EXACT = {"env.sticky": 0, "env.idle_frames": 0, "env.frame_skip": 1}
LEFT, RIGHT, NOOP = range(3)
BOTH_WAYS = {"x": {"reward": 1, "penalty": 1}}
RECORDS = """furthest = 10
function pay()
  local gain = math.max(data.x - furthest, 0)
  furthest = furthest + gain
  return gain - %s
end"""


def walk(reward=None, script=None):
    rom = nes_rom(pressing("RIGHT", add(X, 1)) + pressing("LEFT", add(X, -1)), store(X, 10))
    options = {"actions": ["LEFT", "RIGHT", "NOOP"]}
    if script:
        reward, options["scenario"] = {"script": "lua:pay"}, {"scripts": ["s.lua"]}
    return write_files(toy(rom, {"x": X}, reward, **options), {"s.lua": script} if script else {})


def stalled_steps(game, actions, settings=None):
    with VectorEnv(spec_of(game, EXACT | (settings or {})), 1) as envs:
        envs.reset({0: Start(0)})
        return [int(envs.step([0], [action]).results["stalled_steps"][0]) for action in actions]


@pytest.mark.parametrize(
    "rules",
    [
        {"reward": BOTH_WAYS},
        {"reward": {"variables": BOTH_WAYS, "time": {"reward": -2}}},
        {"script": RECORDS % "0.1"},
        {"script": RECORDS % "2"},
        {"script": RECORDS % "0.5 * math.random()"},
    ],
    ids=["no cost", "time", "a script's", "more than a gain", "a cost that varies"],
)
def test_no_cost_hides_a_gain_or_a_stall(rules):
    stalled = stalled_steps(walk(**rules), [RIGHT] * 20 + [NOOP] * 50)
    assert max(stalled[2:20]) == 0 and stalled[-1] == 50


def test_pacing_is_a_stall():
    assert stalled_steps(walk(BOTH_WAYS), ([RIGHT] * 5 + [LEFT] * 5) * 8)[-1] == 75


def test_a_new_square_ends_a_stall_and_a_known_one_does_not():
    game, there_and_back = walk({"x": {"penalty": 1}}), [RIGHT] * 100 + [LEFT] * 100
    player = {"env.player": {"x": {"address": X}, "y": {"address": Z}}}
    stalled = stalled_steps(game, there_and_back, player)
    assert max(stalled[:100]) <= 24 and stalled[-1] > 100
    assert stalled_steps(game, there_and_back)[-1] == 200


def test_a_new_scene_ends_a_stall():
    """Airstriker's explosion flashes, and nothing is earned with no fire."""
    settings = {"env.actions": ["LEFT"], "env.frame_skip": 4, "env.view": "screen"}
    stalled = stalled_steps("Airstriker-Genesis", [0] * 400, settings)
    assert (np.diff(stalled) < 0).any() and max(stalled) > 50


@pytest.mark.parametrize(
    ("cost", "steps"), [("0.5", 1016), ("0.5 + 0 * scenario.frame", 1300)], ids=["plain", "clock"]
)
def test_a_held_action_is_cut_short_under_a_script_unless_that_counts_time(cost, steps):
    settings = EXACT | {"env.max_steps": 1300}
    game = walk(script=RECORDS % f"({cost})")
    score = retro_dqn.evaluate(game=game, policy="hold:NOOP", episodes=1, settings=settings)
    assert (score.returns, score.episodes[0].steps) == ([-650], steps)
