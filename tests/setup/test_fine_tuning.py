from pathlib import Path

import numpy as np
import pytest
import yaml

import retro_dqn
from retro_dqn.runs.weights import load_weights
from retro_dqn.system import locations
from tests.support import GAME, QUICK, WARDEN, config_with, game_copy
from tests.survival.runs import RUN, scalars

SHIPPED = locations.MODELS / f"{GAME}.safetensors"
BRIEF = QUICK | {"evaluation.episodes": 1, "env.max_steps": 5}


def test_a_winning_model_keeps_its_settings_and_its_play():
    own = {"agent.discount": 0.97, "reward.life_loss_penalty": 2, "network.hidden": [256]}
    retro_dqn.train(init_from=SHIPPED, steps=1, settings=BRIEF | own, run_dir="first")
    settings = {"env.workers": 4, "env.max_steps": 150, "evaluation.episodes": 1}
    settings |= {"warmup_steps": 200, "agent.steps_per_update": 8}
    retro_dqn.train(init_from="first", steps=800, seed=0, settings=settings, run_dir=RUN)
    config = config_with({}, RUN / "config.yaml")
    assert (config.agent.discount, config.reward.life_loss_penalty) == (0.97, 2)
    assert scalars("Learning/epsilon") == [pytest.approx(0.01)]
    at_start, at_end = scalars("TestPerformance/episodic_return")
    assert at_end > 0.6 * at_start > 20


@pytest.mark.parametrize("preset", ["cpu", "ppo", "bootstrapped"])
def test_an_added_action_leaves_the_values_of_the_others(preset):
    settings = BRIEF | {"env.actions": ["LEFT", "RIGHT", "A"], "network.noisy": preset == "cpu"}
    retro_dqn.train(config=preset, steps=1, settings=settings, run_dir="old")
    more = {"env.actions": ["RIGHT", "UP", "A", "LEFT"], "env.workers": 1}
    retro_dqn.train(init_from="old", steps=1, settings=more, run_dir="new")
    old, new = retro_dqn.load("old"), retro_dqn.load("new")
    frames = np.random.default_rng(0).integers(256, size=(3, *old.observation_shape))
    before, after = old.decide(frames)[1], new.decide(frames)[1][:, [3, 0, 2]]
    after = after / after.sum(axis=1, keepdims=True) if preset == "ppo" else after
    assert after == pytest.approx(before, abs=1e-4)


def test_an_action_that_the_folder_gained_is_added_and_one_left_out_on_purpose_is_not():
    game = game_copy(Path("game"))
    retro_dqn.train(game, steps=1, settings=BRIEF | {"env.actions": ["LEFT", "A"]}, run_dir="old")
    document = yaml.safe_load((WARDEN / "retro-dqn.yaml").read_text())
    document["actions"] = [*load_weights(SHIPPED).config.env.actions.values(), "DOWN+A"]
    (game / "retro-dqn.yaml").write_text(yaml.safe_dump(document))
    result = retro_dqn.train(init_from="old", steps=1, settings={"env.workers": 1})
    assert retro_dqn.load(result.run_dir).action_names == ["LEFT", "A", "DOWN+A"]
