"""A model plays by its own rules. What is passed on runs nothing, and names no one."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest
import safetensors.torch

import retro_dqn
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.vector.vector_env import VectorEnv, _method
from retro_dqn.integration import files
from retro_dqn.runs.folder import RunFolder
from retro_dqn.runs.journal import hashes_of
from tests.runs.test_travelling import LUA
from tests.support import (
    GAME,
    NO_AUTO,
    QUICK,
    SCREEN,
    WARDEN,
    game_copy,
    spec_of,
    state_with_boss_health,
    write_files,
)

SCORE = ("--episodes", 2, "--seed", 1, "--set", "env.max_steps=60", "--epsilon", 1, "--json")
RAN = 'error("THE SCRIPT " .. "RAN") function pay() return 1 end'
TINY = QUICK | {"env.max_steps": 5}
ONE_PUNCH = SCREEN | {"env.actions": ["NOOP", "tap BUTTON"]}  # finding its actions takes seconds


def trained(game, run_dir="run", settings=TINY, **options):
    return retro_dqn.train(
        game, steps=20, seed=1, settings=settings, run_dir=run_dir, **options
    ).run_dir


def score(cli, *arguments):
    result = cli("eval", *arguments, *SCORE).json
    return [result[key] for key in ("returns", "win_rate", "hits_taken")]


def rewritten(model, out, change):
    with safetensors.safe_open(model, "pt") as file:
        document, names = json.loads(file.metadata()["retro-dqn"]), file.keys()
        tensors = {name: file.get_tensor(name) for name in names}
    del document["checksum"]
    change(document)
    safetensors.torch.save_file(tensors, out, {"retro-dqn": json.dumps(document)})
    return out


def test_no_edit_and_no_stray_file_changes_a_models_score(cli):
    game = game_copy("game")
    run, as_trained = trained(game, state="Fight.state", scenario="scenario.json"), {}
    before = score(cli, run)
    strays = {
        "Fight.state": state_with_boss_health(8),
        "scenario.json": {"reward": {"time": {"reward": 1}}},
    }
    write_files(Path(), strays)
    assert score(cli, run) == before and any(before[0])
    assert retro_dqn.train(resume=run, steps=22).steps == 22
    for name, content in [
        *strays.items(),
        ("retro-dqn.yaml", {"win": {"variables": {"hero": {}}}}),
    ]:
        as_trained[name] = (game / name).read_bytes()
        write_files(game, {name: content})
        assert score(cli, run) == before, name
        write_files(game, as_trained)
    write_files(game, {"retro-dqn.yaml": None})
    (other,) = cli("eval", run, "--game", game.absolute(), *SCORE).json["other_rules"]
    assert "'win' or 'life'" in other


def test_a_run_with_no_copy_of_its_game_refuses_other_rules(cli):
    run = trained(game := game_copy("game"))
    best = run / "weights/best.safetensors"
    rewritten(
        best,
        best,
        lambda about: about.update(
            game=None, game_hashes={}, config=about["config"] | {"game": str(game.absolute())}
        ),
    )
    assert cli("eval", run, *SCORE).status == 0
    write_files(game, {"scenario.json": {"reward": {"time": {"reward": 1}}}})
    assert "carries no copy" in cli("eval", run, *SCORE).json["error"]


def test_fine_tuning_takes_the_fixed_folder_and_report_keeps_the_runs_apart(cli):
    game = game_copy("game")
    runs = [trained(game, "runs/a"), trained(game_copy("elsewhere/game"), "runs/b")]
    write_files(game, {"scenario.json": {"reward": {"time": {"reward": 1}}}})
    trained(game, "runs/c")
    groups = cli("report", "runs", "--json").json["groups"]
    assert [group["runs"] for group in groups] == [[*map(str, runs)], ["runs/c"]]
    first, second = (group["differences"].items() for group in groups)
    assert [key for key, _ in second - first] == ["scenario hash"]
    assert retro_dqn.train(init_from=runs[0], steps=20, settings=TINY).mean_return == 20


def test_lua_that_came_with_a_model_or_a_movie_is_not_run(cli, tmp_path, monkeypatch):
    game = game_copy("author/Mine", LUA)
    best = trained(game).absolute() / "weights/best.safetensors"
    movie = retro_dqn.solve(game, steps=5, out="a.bk2").movie
    assert cli("play", movie).status == 0
    for place in ("friend/Mine", "friend/integrations/Mine"):
        game_copy(place, LUA | {"pay.lua": RAN})
    write_files(Path("friend"), {"hard.json": LUA["scenario.json"], "pay.lua": RAN})
    sent = [shutil.copy(movie, "friend")]
    changes = [
        lambda about: about.update(game_hashes={}),
        lambda about: about.update(game_hashes={}, game=None),
        lambda about: about.update(
            game=None,
            config=about["config"] | {"game": GAME, "scenario": "hard.json"},
            game_hashes={},
        ),
    ]
    sent += [rewritten(best, f"friend/{n}.safetensors", change) for n, change in enumerate(changes)]
    monkeypatch.chdir("friend")
    monkeypatch.setenv("RETRO_DQN_STORE", str(tmp_path / "friends store"))
    for name in (Path(path).name for path in sent):
        assert "--trust-lua" in cli("play", name).err, name
    assert "THE SCRIPT RAN" in cli("play", "a.bk2", "--trust-lua").err


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ('dofile("private.lua")', "may read no file"),
        ('loadfile("private.lua")', "may read no file"),
        ("assert(loadstring(string.dump(function() end)))", "compiled Lua"),
        (
            "assert(load(string.dump(function() end):gmatch('.+')))",
            "compiled Lua",
        ),
    ],
)
def test_a_script_reaches_nothing_outside(cli, script, words):
    Path("private.lua").write_text("")
    game = game_copy("g", LUA | {"pay.lua": f"{script} function pay() return 1 end"})
    assert words in cli("check", game, "--steps", 0, *NO_AUTO).out


@pytest.mark.parametrize("name", ["../private.lua", "link.lua"])
def test_a_scenario_names_no_script_outside(cli, name):
    Path("private.lua").write_text(LUA["pay.lua"])
    game = game_copy("g", {"scenario.json": LUA["scenario.json"] | {"scripts": [name]}})
    (game / "link.lua").symlink_to("../private.lua")
    assert "outside the game's folder" in cli("check", game, "--steps", 0, *NO_AUTO).out


def test_what_is_passed_on_names_no_folder(cli, quick_run):
    game = game_copy("home/alice/game")
    model = shutil.copy(quick_run.run_dir / "weights/best.safetensors", "home/alice/m.safetensors")
    assert cli("solve", game, "--steps", 20, "--out", "out/a.bk2").status == 0
    short = ("--episodes", 1, "--set", "env.max_steps=3")
    assert cli("dataset", Path(model).absolute(), *short, "--out", "out/data").status == 0
    with zipfile.ZipFile("out/a.bk2") as movie:
        parts = [*map(movie.read, movie.namelist()), Path("out/data/dataset.json").read_bytes()]
    assert not [part for part in parts if b"alice" in part]
    assert "on game" in cli("play", "out/a.bk2").out


@pytest.mark.parametrize("name", ["Ranma ½", "E=mc²", "e\u0301 Ⅳ"])
def test_any_name_of_a_game_or_state_trains_and_travels(cli, name):
    game = game_copy(name, {f"{name}.state": (WARDEN / "Fight.state").read_bytes()})
    result = cli(
        "train",
        "--game",
        f"./{name}",
        "--state",
        name,
        "--steps",
        4,
        "--run-dir",
        "run",
        *[f"--set={k}={v}" for k, v in TINY.items()],
    )
    assert result.status == 0
    rom = shutil.copy(game / "rom.gba", "mine.gba")
    shutil.rmtree(game)
    assert cli("eval", "run", "--rom", rom, "--episodes", 1).status == 0


def test_a_name_that_is_not_utf_8_gets_one_message(cli):
    files = {"\udcff.state": (WARDEN / "Fight.state").read_bytes(), "metadata.json": None}
    assert "not UTF-8. Rename it" in cli("train", "--game", game_copy("g", files)).err


def test_too_many_states_get_one_message(cli):
    names = {f"S{number}.state": b"" for number in range(files.MOST_STATES)}
    result = cli("train", "--game", game_copy("g", names | {"metadata.json": None}))
    assert result.status == 1 and "has 1,025 states, and the limit is 1,024" in result.err


def test_boxing_rewards_its_winner_and_a_run_on_its_earlier_scenario_goes_on(cli):
    run = trained("Boxing-Atari2600", scenario="scenario.json", settings=TINY | ONE_PUNCH)
    config = run / "config.yaml"
    config.write_text(config.read_text().replace("scenario: scenario.json", "scenario: null"))
    further = retro_dqn.train(init_from=run, steps=2, settings=TINY).run_dir
    assert hashes_of(RunFolder(further))[0]["scripts"] != hashes_of(RunFolder(run))[0]["scripts"]
    assert "own copy" not in cli("eval", run, *SCORE).err
    assert retro_dqn.train(resume=run, steps=22).steps == 22

    with VectorEnv(spec_of("Boxing-Atari2600", ONE_PUNCH), 1) as envs:
        envs.reset({0: Start(0)})
        set_boxers_score(envs, 0x99)
        envs.step([0], [0])
        set_boxers_score(envs, 0xC0)  # as the game draws "KO"
        steps = envs.step([0], [0])
    assert steps.results["reward"][0] == 1 and steps.episodes[0].raw_return == 100


def set_boxers_score(envs, digits):
    envs.call(0, _method, "retro_game.emulator.poke", 146, "|u1", digits)
