"""A weights file that is sent to another machine, and its ONNX."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import safetensors.torch

import retro_dqn
from retro_dqn.runs.weights import load_weights
from tests.support import FIXTURES, QUICK, WARDEN, game_copy, state_with_boss_health, write_files

pytestmark = pytest.mark.usefixtures("brief_scoring")
SCORE = ("--episodes", 4, "--seed", 1, "--set", "env.max_steps=90", "--epsilon", 0.5, "--json")
LUA = {
    "scenario.json": {"reward": {"script": "lua:pay"}, "scripts": ["pay.lua"]},
    "pay.lua": "function pay() return 1 end",
}


def sent(folder, files=None, **options):
    """A model of a folder that only its author has, with a ROM that nobody else knows."""
    rom = (WARDEN / "rom.gba").read_bytes() + bytes(16)
    game = game_copy(folder / "author/Mine", {"rom.gba": rom, **(files or {})})
    run = retro_dqn.train(game, steps=2, seed=1, settings=QUICK, run_dir=game / "run", **options)
    write_files(folder / "friend", {"roms/mine.gba": rom})
    return shutil.copy(run.run_dir / "weights/best.safetensors", folder / "friend/m.safetensors")


def test_it_scores_the_same_with_nothing_but_the_rom(cli, tmp_path, monkeypatch):
    outside = write_files(tmp_path / "author", {"Weak.state": state_with_boss_health(16)})
    model = sent(tmp_path, state=["Fight", outside / "Weak.state"])
    at_home = cli("eval", "author/Mine/run", *SCORE).json
    assert set(at_home["states"]) == {"Fight", "Weak"} and any(at_home["returns"])
    assert str(tmp_path).encode() not in model.read_bytes()
    shutil.rmtree("author")
    monkeypatch.chdir("friend")

    missing = cli("play", model.name)
    assert missing.status == 1 and "--rom" in missing.err and "SHA-1" in missing.err
    away = cli("eval", model.name, "--rom", "roms/mine.gba", *SCORE)
    assert "the model's own copy of Mine" in away.err and "was not trained with" not in away.err
    same = ("returns", "lengths", "states", "hits_taken", "action_counts")
    assert [away.json[key] for key in same] == [at_home[key] for key in same]

    assert cli("import", "roms/mine.gba").status == 0
    shutil.rmtree("roms")
    assert cli("play", model.name, *SCORE).json["returns"] == at_home["returns"]
    retro_dqn.train(init_from=model, steps=120, settings=QUICK, run_dir="more")
    assert retro_dqn.train(resume="more", steps=130).steps == 130


def test_it_says_which_folder_it_plays_where_the_users_own_differs(cli, tmp_path):
    model = sent(tmp_path)
    folder, found = Path("author/Mine"), ("--integrations", "author")
    score = *SCORE, "--episodes", 2
    assert "own copy" not in cli("eval", model, *found, *score).err
    scenario = json.loads((folder / "scenario.json").read_text())
    scenario["reward"]["variables"]["boss"]["penalty"] = -100
    write_files(folder, {"scenario.json": scenario})
    own, users = (cli("eval", model, *found, *more, *score) for more in ((), ("--game", "Mine")))
    assert "plays its own copy" in own.err and "--game Mine" in own.err
    assert "was not trained with the scenario" in users.err
    assert users.json["mean_return"] == pytest.approx(100 * own.json["mean_return"]) != 0


def test_its_lua_runs_only_when_asked(cli, tmp_path):
    model, rom = sent(tmp_path, LUA), ("--rom", "friend/roms/mine.gba")
    once = *SCORE, "--episodes", 1
    assert cli("eval", "author/Mine/run", *once).json["mean_return"] == 360
    refused = cli("eval", model, *rom, *SCORE)
    assert refused.status == 1 and "--trust-lua" in refused.err
    assert not list(Path(".store").rglob("*.lua"))
    assert cli("eval", model, *rom, "--trust-lua", *once).json["mean_return"] == 360


@pytest.mark.parametrize("name", ["../../escape.state", "/tmp/escape.state"])
def test_a_file_in_it_cannot_name_another_folder(cli, quick_run, name):
    with safetensors.safe_open(quick_run.run_dir / "weights/best.safetensors", "pt") as file:
        document, names = json.loads(file.metadata()["retro-dqn"]), file.keys()
        tensors = {key.replace("Fight.state", name): file.get_tensor(key) for key in names}
    del document["checksum"]
    safetensors.torch.save_file(tensors, "bad.safetensors", {"retro-dqn": json.dumps(document)})
    result = cli("play", "bad.safetensors")
    assert result.status == 1 and "bad.safetensors" in result.err and not Path(".store").exists()


def test_stored_files_of_version_2_open(cli):
    run = Path(shutil.copytree(FIXTURES / "formats/v2/run", "run"))
    model = shutil.copy(run / "weights/best.safetensors", "m.safetensors")
    assert load_weights(Path(model)).game.states == ["Fight.state"]
    assert cli("eval", model, "--episodes", 1, "--json").json["states"] == ["Fight"]
    assert cli("report", run, "--video", "a.gif", "--json").json["chapters"][-1].startswith("Best")
    resumed = cli("train", "--resume", run, "--steps", 220, "--json")
    assert resumed.json["steps"] == 220 and "warms up again" not in resumed.err


@pytest.mark.parametrize(
    "options",
    [
        None,
        {"config": "ppo", "settings": {"env.observation": "pixels+variables", "env.colour": "rgb"}},
    ],
)
def test_onnx_gives_torchs_values_at_any_batch_size(cli, options):
    model = None
    if options:
        options = options | {
            "settings": QUICK
            | options["settings"]
            | {"ppo.rollout_steps": 64, "agent.batch_size": 32}
        }
        model = retro_dqn.train(steps=200, **options).run_dir
    assert cli("export", *filter(None, [model]), "--out", "out/m.onnx").status == 0
    assert b"site-packages" not in Path("out/m.onnx").read_bytes()
    session, policy = onnxruntime.InferenceSession("out/m.onnx"), retro_dqn.load(model)
    metadata = session.get_modelmeta().custom_metadata_map
    assert json.loads(metadata["action_names"]) == policy.action_names
    assert json.loads(metadata["preprocessing"])["frame_stack"] == 4
    with closing(retro_dqn.make_vec_env(num_envs=3, model=model)) as envs:
        envs.reset(seed=0)
        for _ in range(9):
            obs = envs.step(np.array([0, 4, 5]))[0]
    feed = {"frames": obs["pixels"], "variables": obs["variables"]} if options else {"frames": obs}
    assert feed["frames"].dtype == np.uint8
    for size in (1, 3):
        (values,) = session.run(["values"], {name: part[:size] for name, part in feed.items()})
        assert values == pytest.approx(policy.decide(obs)[1][:size], abs=1e-4)
