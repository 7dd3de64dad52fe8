"""What is learned from is what the user wrote, or they are told."""

from pathlib import Path

import pytest
import yaml

import retro_dqn
from retro_dqn.config.layers import file_layer
from retro_dqn.setup.ignored import warn_of_ignored
from retro_dqn.setup.request import Request
from retro_dqn.setup.resolve import resolve
from retro_dqn.setup.rewards import settle_reward
from tests.integration.test_loading import SCENARIO
from tests.support import QUICK, QUICK_SETS, config_with, game_copy, layers_of
from tests.survival.runs import RUN


def charging(cost):
    terms = {"boss": {"penalty": -1}, "hero": {"penalty": cost}}
    return game_copy(f"cost{cost}", {"scenario.json": SCENARIO | {"reward": {"variables": terms}}})


def settled(game, settings=None):
    return settle_reward(*resolve(Request(str(game), layers=layers_of(settings))))[0].reward


@pytest.mark.parametrize("cost", [0.1, 50])
def test_the_terms_of_a_scenario_keep_their_proportions(cost):
    reward = settled(charging(cost))
    blow, hit = 8 * reward.scale, 20 * cost * reward.scale
    assert max(blow, hit) <= min(reward.clip, 20) and max(blow, hit) >= 1


def test_one_term_or_a_users_own_setting_keeps_the_plain_clip():
    game = charging(50)
    for reward in (settled(game_copy("g")), settled(game, {"reward.clip": 1})):
        assert (reward.scale, reward.clip) == (1, 1)
    assert settled(game, {"reward.scale": 0.5}).scale == 0.5


def test_check_and_train_show_it_and_a_resume_keeps_it(cli):
    game = charging(2)
    said = cli("check", game, "--steps", 300, "--json").json["learned_from"]
    assert said[1] == "`boss` falls: typically +8, learned as +1"
    assert said[2].startswith("`hero` falls") and "-1 when `hero` falls" in said[0]
    trained = cli("train", "--game", game, "--steps", 2, *QUICK_SETS, "--run-dir", RUN)
    assert said[0] in trained.out
    before = config_with({}, RUN / "config.yaml").reward
    retro_dqn.train(resume=RUN, steps=4)
    assert config_with({}, RUN / "config.yaml").reward == before and before.scale == 1 / 8


@pytest.mark.parametrize(("paid", "warns"), [(-0.01, True), (0.01, False)])
def test_train_warns_when_no_reward_has_come(caplog, paid, warns):
    game = game_copy("g", {"scenario.json": SCENARIO | {"reward": {"time": {"reward": paid}}}})
    retro_dqn.train(game, steps=100, settings=QUICK | {"evaluation.episodes": 1})
    assert ("no reward has come in 100 steps, only costs" in caplog.text) == warns


def warnings_of(caplog, *layers, env_id=None):
    caplog.clear()
    warn_of_ignored(layers, *resolve(Request(env_id=env_id, layers=layers)))
    return caplog.messages


@pytest.mark.parametrize(
    ("preset", "key", "value", "env_id"),
    [
        ("ppo", "agent.n_step", 8, None),
        ("ppo", "replay.capacity_steps", 5, None),
        ("cpu", "ppo.clip", 0.1, None),
        ("cpu", "agent.loss", "squared", None),
        ("nature", "replay.priority_exponent", 0.7, None),
        ("cpu", "env.frame_skip", 2, "CartPole-v1"),
        ("cpu", "env.colour", "rgb", "CartPole-v1"),
    ],
)
def test_a_setting_that_nothing_reads_is_named(caplog, preset, key, value, env_id):
    (said,) = warnings_of(caplog, file_layer(preset), *layers_of({key: value}), env_id=env_id)
    assert said.startswith(f"{key}: ignored, as ")


def test_of_a_runs_whole_config_only_an_edit_is_named(caplog):
    values = resolve(Request(layers=[file_layer("ppo")]))[0].model_dump(mode="json")
    Path("config.yaml").write_text(yaml.safe_dump(values))
    assert warnings_of(caplog, file_layer("config.yaml")) == []
    values["agent"]["n_step"] = 77
    Path("config.yaml").write_text(yaml.safe_dump(values))
    assert warnings_of(caplog, file_layer("config.yaml")) == [
        "agent.n_step: ignored, as agent.algorithm is ppo."
    ]
