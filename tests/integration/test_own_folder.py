"""A user's own files for one of stable-retro's games."""

import shutil
from pathlib import Path

import pytest

import retro_dqn
from tests.support import AIRSTRIKER, NO_AUTO, QUICK, spec_of, write_files
from tests.toys import nes_rom

pytestmark = pytest.mark.usefixtures("brief_scoring")
OWN = Path("integrations/Airstriker-Genesis")
SHORT = {"reward": {"time": {"reward": 2}}, "done": {"variables": {"lives": {"op": "zero"}}}}
ONE_STEP = {"env.max_steps": 1}


@pytest.mark.parametrize(
    ("files", "choice"),
    [
        ({"retro-dqn.yaml": "scenario: short.json", "short.json": SHORT}, {}),
        ({"scenario.json": SHORT}, {}),
        ({"short.json": SHORT}, {"scenario": "short"}),
    ],
)
def test_a_scenario_of_ones_own_is_played_with_the_bundled_files(files, choice):
    write_files(OWN, files)
    played = retro_dqn.evaluate(
        game=OWN.name, policy="random", episodes=1, settings=ONE_STEP, **choice
    )
    assert played.mean_return == 8


def test_a_run_finds_ones_own_files_from_another_folder(cli, monkeypatch):
    write_files(OWN, {"scenario.json": SHORT})
    shutil.copy(AIRSTRIKER / "Level1.state", OWN / "Mine.state")
    assert spec_of(OWN.name, states=["Mine"]).integration.states[0].path.parent == OWN.resolve()
    run = retro_dqn.train(OWN.name, state="Mine", steps=4, settings=QUICK).run_dir.resolve()
    monkeypatch.chdir(run)
    assert retro_dqn.train(resume=run, steps=8).steps == 8
    assert "own copy" not in cli("eval", run, "--episodes", 1).err


def test_advice_names_a_place_of_the_users(cli):
    assert "Put it in integrations/MegaMan-Nes," in cli("train", "--game", "MegaMan-Nes").err
    write_files(
        Path("integrations/MegaMan-Nes"), {"rom.nes": nes_rom(bytes.fromhex("a902 85a6"))}
    )  # two lives
    assert cli("state", "integrations/MegaMan-Nes/rom.nes", "S", "--inputs", "wait 8").status == 0
    own = Path("integrations/MegaMan-Nes").resolve()
    said = cli("train", "--game", "MegaMan-Nes", "--state", "S", "--challenge", "no-hit").err
    assert f"{own / 'retro-dqn.yaml'}: has no 'win'" in said
    assert (
        "update rom.sha. (This file is installed" in said and "in integrations/MegaMan-Nes" in said
    )


def test_check_points_to_a_folders_other_scenarios(cli):
    write_files(OWN, {"short.json": SHORT})
    assert "--scenario short" in cli("check", OWN.name, "--steps", 0, *NO_AUTO).out
    chosen = cli("check", OWN.name, "--scenario", "short", "--steps", 0, *NO_AUTO)
    assert "other scenarios" not in chosen.out
