import json
import os
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors
import safetensors.torch
import torch

import retro_dqn
from retro_dqn.errors import UserError
from retro_dqn.runs.folder import find_weights
from retro_dqn.system import locations
from tests.support import FIXTURES, GAME, NO_AUTO, QUICK_SETS, game_copy, mutations

STORED = FIXTURES / "formats" / "v1"
STORED_WEIGHTS = STORED / "run/weights/best.safetensors"


def original_file(path="Q.pth.tar"):
    """Random weights, laid out as the original project saves them."""
    torch.manual_seed(0)
    layers = {f"conv{n}": torch.nn.Conv2d(2 if n == 1 else 16, 16, 4, 4) for n in (1, 2, 3)}
    network = torch.nn.ModuleDict(layers | {"output": torch.nn.Linear(96, 8)}).double()
    torch.save({"state_dict": network.state_dict()}, path, _use_new_zipfile_serialization=False)
    return network


def test_an_original_file_gives_the_original_q_values():
    network = original_file()
    frames = np.random.default_rng(0).integers(256, size=(3, 2, 160, 240), dtype=np.uint8)
    values = torch.from_numpy(frames).double() / 255
    for name in ("conv1", "conv2", "conv3"):
        values = network[name](values).relu()
    expected = network["output"](values.flatten(1)).detach().numpy()
    assert retro_dqn.load("Q.pth.tar").q_values(frames) == pytest.approx(expected, abs=1e-5)


def test_an_original_bootstrapped_file_gives_its_heads_values():
    state = {k: v for k, v in original_file().state_dict().items() if k.startswith("conv")}
    heads = {"out_w": torch.randn(10, 96, 8).double(), "out_b": torch.randn(1, 10, 8).double()}
    torch.save({"state_dict": state | heads}, "bootstrapQ.pth.tar")
    frames = np.random.default_rng(0).integers(256, size=(3, 2, 160, 240), dtype=np.uint8)
    plain = retro_dqn.load("Q.pth.tar")
    features = plain.network.convolved(plain.inputs(frames)).detach().double()
    expected = (features @ heads["out_w"]).transpose(0, 1) + heads["out_b"]
    found = retro_dqn.load("bootstrapQ.pth.tar").by_head(frames)
    assert found == pytest.approx(expected.numpy(), abs=1e-4)


def test_an_original_file_plays_and_trains_with_the_classic_settings(cli):
    original_file()
    result = cli("play", "Q.pth.tar", "--set", "env.max_steps=20", "--json")
    assert result.json["lengths"] == [20] and "names no game" in result.err
    own_layers = "--set", "network.hidden=[]"
    assert (
        cli(
            "train",
            "--init-from",
            "Q.pth.tar",
            "--steps",
            110,
            *QUICK_SETS,
            *own_layers,
            "--run-dir",
            "r",
        ).status
        == 0
    )
    assert "optimiser: rmsprop" in Path("r/config.yaml").read_text()


class Trap:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.mark.parametrize("name", ["bad.pth.tar", "bad.safetensors"])
def test_a_file_that_carries_code_runs_none(cli, name):
    torch.save({"state_dict": Trap()}, name)
    result = cli("play", name)
    assert result.status == 1 and name in result.err and not Path("ran").exists()


def rewritten(change):
    with safetensors.safe_open(STORED_WEIGHTS, "pt") as file:
        description = json.loads(file.metadata()["retro-dqn"])
    change(description)
    tensors = safetensors.torch.load_file(STORED_WEIGHTS)
    safetensors.torch.save_file(tensors, "a.safetensors", {"retro-dqn": json.dumps(description)})
    return "a.safetensors"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda description: description.update(version=3), "Upgrade"),
        (lambda description: description.pop("version"), "not a retro-dqn model"),
        (lambda description: description.update(observation_shape=[4096] * 3), "other layers"),
    ],
)
def test_a_misleading_description_is_refused(change, words):
    with pytest.raises(UserError, match=words):
        retro_dqn.load(rewritten(change))


def test_damaged_weights_are_read_or_refused():
    original_file()
    for source, name in ((STORED_WEIGHTS, "a.safetensors"), (Path("Q.pth.tar"), "a.pth.tar")):
        refused = 0
        for content in mutations(source.read_bytes(), random.Random(0), 100, within=2000):
            Path(name).write_bytes(content)
            try:
                retro_dqn.load(name)
            except UserError:
                refused += 1
        assert refused > 30


def test_the_default_model_is_the_games_newest_run_with_weights(quick_run):
    assert find_weights(None, None) == locations.MODELS / f"{GAME}.safetensors"
    for age, name in enumerate(["unfinished", "other game", "newer", "older"]):
        run = shutil.copytree(quick_run.run_dir, Path("runs", name))
        if name == "unfinished":
            shutil.rmtree(run / "weights")
        if name == "other game":
            (run / "config.yaml").write_text("game: /somewhere/Other")
        os.utime(run / "config.yaml", (0, 1000 - age))
    assert find_weights(None, None) == Path("runs/other game/weights/best.safetensors")
    assert find_weights(None, GAME) == Path("runs/newer/weights/best.safetensors")
    with pytest.raises(UserError, match="no model for Third"):
        find_weights(None, "Third")


@pytest.mark.parametrize("game", [GAME, "Airstriker-Genesis"])
def test_a_shipped_model_is_small_and_names_no_path(game):
    path = locations.MODELS / f"{game}.safetensors"
    with safetensors.safe_open(path, "pt") as file:
        assert "/" not in file.metadata()["retro-dqn"]
    assert path.stat().st_size < 3_000_000


def test_version_1_weights_give_the_values_that_they_did():
    policy = retro_dqn.load(STORED / "run")
    frames = (np.arange(np.prod(policy.observation_shape)) % 251).astype(np.uint8)
    values = policy.q_values(frames.reshape(1, *policy.observation_shape))[0]
    assert values == pytest.approx(json.loads((STORED / "q_values.json").read_text()), abs=1e-4)


def test_a_version_1_run_config_settings_and_store_still_work(cli, monkeypatch):
    assert cli("eval", STORED / "run", "--episodes", 1).status == 0
    assert cli("train", "--config", STORED / "run/config.yaml", "--json").json["updates"] > 0
    monkeypatch.setenv("RETRO_DQN_STORE", str(STORED / "store"))
    report = cli("check", STORED / "Duel", "--steps", 0, *NO_AUTO, "--json").json
    assert (report["findings"], report["variables"]) == ([], {"boss": 90, "player": 12})
    with retro_dqn.make_env(STORED / "Duel") as env:
        assert (env.action_names, env.observation_space.shape[0]) == (["shoot", "advance"], 3 * 2)


@pytest.mark.parametrize("name", ["ppo-run", "ensemble-run"])
def test_version_1_runs_of_the_other_agents_act_as_they_did_and_resume(name):
    policy = retro_dqn.load(STORED / name)
    values = policy.decide(np.full((1, *policy.observation_shape), 0.1, np.float32))[1][0]
    assert values == pytest.approx(
        json.loads((STORED / name / "values.json").read_text()), abs=1e-4
    )
    run = shutil.copytree(STORED / name, "run")
    assert 0 < retro_dqn.train(resume=run).updates < retro_dqn.train(resume=run, steps=128).updates


def test_a_change_to_any_byte_of_a_models_numbers_or_settings_is_noticed(quick_run):
    whole = (quick_run.run_dir / "weights/best.safetensors").read_bytes()
    shipped = (locations.MODELS / f"{GAME}.safetensors").read_bytes()
    flipped = [
        c[:at] + bytes([c[at] ^ 1]) + c[at + 1 :] for c in (whole, shipped) for at in (-8, -99_999)
    ]
    for content in (*flipped, whole.replace(b'frame_skip\\": 4', b'frame_skip\\": 5')):
        Path("a.safetensors").write_bytes(content)
        with pytest.raises(UserError, match=r"a\.safetensors: is damaged"):
            retro_dqn.load("a.safetensors")


def test_a_model_on_another_scenario_says_so(quick_run, cli):
    options = (quick_run.run_dir, "--episodes", 1, "--game")
    assert "Warning" not in cli("eval", *options, game_copy("same")).err
    other = game_copy("other", {"scenario.json": {"reward": {"time": {"reward": -1}}}})
    assert "not trained with the scenario" in cli("eval", *options, other).err


def test_observations_in_another_form_are_converted_or_refused():
    policy = retro_dqn.load()
    frames = np.random.default_rng(0).integers(256, size=(2, *policy.observation_shape))
    values = policy.q_values(frames.astype(np.uint8))
    mirrored = frames[..., ::-1].astype(np.uint8)[..., ::-1]
    for same in (
        frames,
        frames.astype(float),
        frames.tolist(),
        np.moveaxis(frames, 1, -1),
        mirrored,
    ):
        assert policy.q_values(same) == pytest.approx(values, abs=1e-5)
    for wrong in (frames / 255, frames - 128, frames[0], frames[:, :1]):
        with pytest.raises(ValueError, match="This model sees"):
            policy.decide(wrong)
    with pytest.raises(ValueError, match="0 to 255"):
        policy.act(frames[0] / 255)
