"""What the stored runs in fixtures/formats do not already hold."""

from pathlib import Path

import safetensors

import retro_dqn
from retro_dqn.config.layers import file_layer, merge_layers
from retro_dqn.runs import migrations
from retro_dqn.runs.weights import load_weights
from tests.support import FIXTURES, QUICK


def test_a_file_that_extends_an_earlier_run_learns_as_that_did():
    Path("mine.yaml").write_text(f"extends: {FIXTURES / 'formats/v1/run/config.yaml'}")
    config = merge_layers([file_layer("cpu"), migrations.read_config("mine.yaml")])
    assert config.env.rewind_share == config.agent.random_shift == 0


def test_a_new_model_has_the_tensor_names_that_earlier_releases_read():
    settings = QUICK | {"network.noisy": True, "env.max_steps": 2}
    path = retro_dqn.train(steps=1, settings=settings).run_dir / "weights/last.safetensors"
    with safetensors.safe_open(path, "pt") as file:
        assert {"online.head.weight_spread", "target.head.bias_spread"} <= set(file.keys())
    assert "head.weight_std" in load_weights(path).online


def test_a_users_network_keeps_its_tensor_names():
    own = {"online.custom.log_std": 1, "agent/online/custom.0.weight_spread": 2}
    assert migrations.stored_names(own) == migrations.todays_names(own) == own
