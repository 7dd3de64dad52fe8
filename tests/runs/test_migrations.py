"""What the stored runs in fixtures/formats do not already hold."""

import shutil
from pathlib import Path

import pytest
import safetensors
import torch

import retro_dqn
from retro_dqn.config.layers import file_layer, merge_layers
from retro_dqn.runs import migrations
from retro_dqn.runs.folder import RunFolder
from retro_dqn.runs.recording import read_recording
from retro_dqn.runs.stored_scores import read_scores
from retro_dqn.runs.weights import load_weights
from tests.support import FIXTURES, QUICK, config_with, write_files
from tests.survival.runs import episodes_of, scalars


def test_a_file_that_extends_an_earlier_run_learns_as_that_did():
    Path("mine.yaml").write_text(f"extends: {FIXTURES / 'formats/v1/run/config.yaml'}")
    config = merge_layers([file_layer("cpu"), migrations.read_config("mine.yaml")])
    assert config.env.rewind_share == config.agent.random_shift == 0


@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.usefixtures("brief_scoring")
def test_an_earlier_runs_config_learns_as_it_did(version):
    """Release aaf4b8d trained the stored weights by these settings, through long stalls."""
    settings = {"env.max_steps": 150, "agent.precision": "fp32", "evaluation.episodes": 1}
    settings |= {"agent.epsilon": [[100, 1], [300, 0.05]]}
    config = FIXTURES / "formats" / version / "run/config.yaml"
    run = retro_dqn.train(config=config, steps=900, device="cpu", settings=settings).run_dir
    assert (run / "config.yaml").read_text().startswith("version: 2")
    assert [float(row["return"]) for row in episodes_of(run)] == [16, 8, 16, 16, 0, 0]
    now = load_weights(run / "weights/last.safetensors").online
    for name, then in load_weights(FIXTURES / "formats/v2/learned.safetensors").online.items():
        assert torch.allclose(then, now[name], atol=1e-4), name


@pytest.mark.parametrize("preset", ["classic", "nature", "rainbow", "btr"])
def test_a_papers_preset_has_no_frontier_and_no_rewinding(preset):
    env = config_with({}, preset).env
    assert env.frontier_tries == env.rewind_share == 0


def test_only_a_runs_config_of_version_1_loses_the_frontier():
    values = config_with({}).model_dump(mode="json")
    del values["env"]["frontier_tries"]
    write_files(Path(), {"run.yaml": values | {"version": 1}, "mine.yaml": "version: 1\nseed: 4"})
    run, mine = (
        merge_layers([file_layer("cpu"), migrations.read_config(name)])
        for name in ("run.yaml", "mine.yaml")
    )
    assert (run.env.frontier_tries, mine.env.frontier_tries, run.env.rewind_share) == (0, 16, 0.5)


def test_a_stored_run_of_config_version_2_opens_with_its_archive_and_its_final_games():
    run = RunFolder(shutil.copytree(FIXTURES / "formats/v3/run", Path("run")))
    scores, cells = read_scores(run), scalars("Frontier/cells")[-1]
    assert read_recording(run, scores.model_step).score == scores.model
    assert retro_dqn.train(resume=run.path, steps=420).steps == 420
    assert scalars("Frontier/cells")[-1] >= cells > 0


def test_a_new_model_has_the_tensor_names_that_earlier_releases_read():
    settings = QUICK | {"network.noisy": True, "env.max_steps": 2}
    path = retro_dqn.train(steps=1, settings=settings).run_dir / "weights/last.safetensors"
    with safetensors.safe_open(path, "pt") as file:
        assert {"online.head.weight_spread", "target.head.bias_spread"} <= set(file.keys())
    assert "head.weight_std" in load_weights(path).online


def test_a_users_network_keeps_its_tensor_names():
    own = {"online.custom.log_std": 1, "agent/online/custom.0.weight_spread": 2}
    assert migrations.stored_names(own) == migrations.todays_names(own) == own
