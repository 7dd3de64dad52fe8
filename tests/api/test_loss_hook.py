"""A user's own loss."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch

import retro_dqn
from retro_dqn import UserError
from retro_dqn.config.hooks import checked_hooks
from retro_dqn.runs.weights import load_weights
from retro_dqn.setup.parts.agents import build_agent
from tests.agents.test_dqn import SMALL, corridor, learn
from tests.support import ROOT, config_with

pytestmark = pytest.mark.usefixtures("brief_scoring")
TINY = {"env.workers": 2, "env.backend": "serial", "warmup_steps": 20, "evaluation.episodes": 1}
EXAMPLE = re.search(
    r"## Your own loss\n\n```python\n(.*?)\nretro_dqn", (ROOT / "docs/python.md").read_text(), re.S
)[1]


def manuals_loss():
    exec(EXAMPLE, names := {})
    return names["loss"]


def agent_with(loss, settings=None):
    config, hooks = config_with(SMALL | (settings or {})), checked_hooks(loss=loss)
    return build_agent(config, (1, 2, 2), torch.device("cpu"), hooks)


@pytest.mark.parametrize("settings", [{}, {"replay.prioritised": True}], ids=str)
def test_the_manuals_loss_learns_the_known_answer(settings):
    known = [[0.8**3, 0.8**2], [0.8**3, 0.8], [0.8**2, 1]]
    learned = learn(agent_with(manuals_loss(), settings), corridor)
    assert learned == pytest.approx(np.array(known), abs=0.03)


def test_it_is_the_hook_that_is_learned_from():
    def toward_seven(online, target, batch):
        return (online(batch.obs) - 7).square().mean(dim=1)

    assert learn(agent_with(toward_seven), corridor) == pytest.approx(7, abs=0.2)


@pytest.mark.parametrize(
    ("loss", "words"),
    [
        (lambda online, target, batch: online(batch.obs).mean(), r"shape \(\).*\(32,\)"),
        (lambda online, target, batch: None, "gave None"),
        (lambda online, target, batch: target(batch.obs)[:, 0], "does not depend on `online`"),
        (lambda online, target, batch: batch.rewards, "no attribute 'rewards'(.|\n)*test_loss"),
    ],
)
def test_a_loss_that_cannot_work_gets_one_message(loss, words):
    with pytest.raises(UserError, match=words):
        learn(agent_with(loss), corridor, 60)


def test_a_run_has_scalar_values_and_needs_the_hook_only_to_train(cli):
    Path("hooks.py").write_text(EXAMPLE)
    sets = [part for item in TINY.items() for part in ("--set", "{}={}".format(*item))]
    options = "--env", "CartPole-v1", "--steps", 100, *sets, "--set", "network.value=c51"
    result = cli("train", *options, "--hooks", "hooks.py", "--run-dir", "run", "--json")
    config = load_weights(Path("run/weights/best.safetensors")).config
    assert result.json["updates"] and (config.network.value, config.hooks) == ("scalar", ["loss"])
    assert "network.value: ignored, as your loss hook" in result.err
    assert cli("eval", "run", "--episodes", 1).status == 0
    assert "your own loss" in cli("train", "--resume", "run").err
    assert cli("train", "--resume", "run", "--hooks", "hooks.py", "--steps", 120).status == 0
    with pytest.raises(UserError, match="a loss hook: only DQN"):
        retro_dqn.train(env="CartPole-v1", config="ppo", steps=1, loss=manuals_loss())
