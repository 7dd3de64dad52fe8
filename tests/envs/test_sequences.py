"""Actions that are input scripts."""

from pathlib import Path

import numpy as np
import pytest

import retro_dqn
from retro_dqn.agents.base import action_durations
from retro_dqn.losses.ppo import generalised_advantages
from retro_dqn.replay.frame_replay import FrameReplay
from tests.support import FIXTURES, NO_AUTO, config_with, write_files

FIREBALL = "DOWN 2, DOWN+RIGHT 2, RIGHT+B 2"
ACTIONS = {"down": "DOWN", "slide": "DOWN+RIGHT", "punch": "RIGHT+B", "fireball": FIREBALL}


@pytest.fixture
def game():
    files = {
        "rom.gba": (FIXTURES / "arcade/combo.gba").read_bytes(),
        "data.json": {"info": {"fireballs": {"address": 0x2000070, "type": "|u1"}}},
        "scenario.json": {
            "reward": {"variables": {"fireballs": {"reward": 1}}},
            "done": {"variables": {"fireballs": {"op": "equal", "reference": 10}}},
        },
        "retro-dqn.yaml": {"actions": ACTIONS, "starts": {"Start": "wait 10"}},
    }
    return write_files(Path("Combo").absolute(), files)


def test_only_the_sequence_makes_the_move_and_sticky_actions_never_spoil_it(game):
    with retro_dqn.make_env(game, settings={"env.sticky": 0}) as env:
        env.reset(seed=0)
        assert sum(env.step(action)[1] for action in [0, 1, 2] * 5) == 0
    score = retro_dqn.evaluate(game=game, policy="hold:fireball", episodes=3, seed=0)
    assert [(episode.raw_return, episode.steps) for episode in score.episodes] == [(10, 10)] * 3
    assert score.episodes[0].seconds == pytest.approx(10 * 8 / 60, abs=0.05)


def test_a_movie_of_it_is_read_back_as_the_same_actions(game, cli):
    found = retro_dqn.solve(game, steps=3000, seed=0, stop_at=10, out="combo.bk2")
    played = cli("play", "combo.bk2", "--game", game, "--json").json
    assert found.raw_return == played["returns"][0] == played["action_counts"]["fireball"] == 10


@pytest.mark.parametrize(
    ("action", "words"),
    [("DOWN 2, X 2", "not a button"), ("wait 601", "1 to 600"), ("(A 2, B 2", "broken repeat")],
)
def test_a_bad_one_is_refused_by_its_name(game, cli, action, words):
    write_files(game, {"retro-dqn.yaml": {"actions": {"special": action}}})
    result = cli("check", game, "--steps", 0, *NO_AUTO)
    assert result.status == 1 and "actions.special" in result.out and words in result.out


def test_a_list_names_it_by_its_text_and_its_duration_is_in_whole_steps():
    config = config_with({"env.actions": ["tap B", FIREBALL, "A 3"]})
    assert list(config.env.actions) == ["B", FIREBALL, "A 3"]
    assert action_durations(config).tolist() == [1, 2, 1]
    assert action_durations(config_with({"env.actions": ["A 4", "B"]})) is None


def test_replay_discounts_by_the_time_that_each_action_took():
    replay = FrameReplay(100, 1, (1,), 1, 3, 0.5, seed=0, durations=np.array([1, 3]))
    frame, env = np.zeros((1, 1), np.float32), np.array([0])
    replay.begin_episodes([0], [frame[0]])
    for action, reward in ((1, 1), (0, 8), (1, 16)):
        replay.add(env, np.array([action]), np.array([reward]), np.array([False]), frame)
    batch = replay.sample(2)
    assert batch.returns.tolist() == [1 + 8 / 2**3 + 16 / 2**4] * 2
    assert batch.discounts.tolist() == [0.5**7] * 2


def test_advantages_are_discounted_alike():
    rewards, values, terminal = np.array([1.0, 8.0]), np.zeros(2), np.array([False, True])
    links, discounts = np.array([1, -1]), np.array([0.5**3, 0.5])
    advantages = generalised_advantages(rewards, values, values, terminal, links, discounts, 1)
    assert advantages.tolist() == [2, 8]
