"""The Castlevania folders, with stand-ins for the ROM and the states that nobody can ship."""

import gzip
import json
import shutil
from pathlib import Path

import pytest

import retro_dqn
from retro_dqn.system.locations import INTEGRATIONS
from tests.support import (
    ARIA_TITLE,
    BOSS_HEALTH,
    GAME,
    HERO_HEALTH,
    NO_AUTO,
    QUICK,
    QUICK_SETS,
    SCREEN_SET,
    WARDEN,
    game_copy,
    warden_state,
)

pytestmark = pytest.mark.usefixtures("brief_scoring")
PREFIX = "Castlevania-aria-of-sorrow-"
BRIEFLY = "--steps", 20, *QUICK_SETS, *SCREEN_SET
STATES = {
    "1stboss": "boss_first",
    "1stboss_2": "boss_first",
    "2ndboss": "boss_second",
    "2ndboss_2": "boss_second",
}


def stand_ins(state_name):
    """Our own fight under Aria's title, with health for the first boss too."""
    rom, state = bytearray((WARDEN / "rom.gba").read_bytes()), bytearray(warden_state())
    rom[0xA0:0xB0] = state[0x10:0x20] = ARIA_TITLE
    state[0x22490] = 240
    state[0x21000 + 0x1327A] = 77  # where cheats write Soma's health
    Path("aria.gba").write_bytes(rom)
    Path(f"{state_name}.state").write_bytes(gzip.compress(state))


@pytest.mark.parametrize("fight", STATES)
def test_missing_files_are_named_with_where_they_go_and_come_from(cli, fight):
    result = cli("train", "--game", PREFIX + fight)
    assert result.status == 1
    for words in (
        "ROM is missing",
        f"{STATES[fight]}.state is missing",
        str(INTEGRATIONS / (PREFIX + fight)),
        "github.com/yg-smile/rl_retro",
    ):
        assert words in result.err


@pytest.mark.parametrize("fight", STATES)
def test_with_its_files_each_folder_reads_both_health_values(cli, fight):
    stand_ins(STATES[fight])
    files = ("--rom", "aria.gba", "--state", f"{STATES[fight]}.state")
    report = cli(
        "check", PREFIX + fight, *files, "--steps", 0, *NO_AUTO, *SCREEN_SET, "--json"
    ).json
    boss = {"Creaking skull health": 240} if "1st" in fight else {"Manticore health": BOSS_HEALTH}
    assert report["ok"]
    assert report["variables"] == boss | {"Soma health": HERO_HEALTH, "Soma HP": 77}
    assert report["life"] == "Soma HP"
    assert list(report["actions"]) == ["B", "UP", "DOWN", "LEFT", "RIGHT", "A", "L", "UP+B"]
    penalty = "-1 for each point that `Soma health` loses"
    assert (penalty in report["explanation"]) == (not fight.endswith("_2"))


def test_a_run_remembers_the_files_that_it_was_given(cli, monkeypatch, tmp_path):
    stand_ins("boss_second")
    files = ("--rom", "aria.gba", "--state", "boss_second.state")
    result = cli("train", "--game", PREFIX + "2ndboss_2", *files, *BRIEFLY, "--json")
    assert result.status == 0 and "CRC" in result.err
    run = Path(result.json["run_dir"]).resolve()
    assert cli("play", "--game", PREFIX + "2ndboss_2").status == 0
    monkeypatch.chdir(run)
    assert cli("eval", run, "--episodes", 1).status == 0


@pytest.mark.parametrize(
    ("fight", "observation"),
    [("1stboss", "pixels"), ("1stboss", "variables"), ("2ndboss_2", "variables")],
)
def test_a_run_from_before_the_folders_had_somas_hp_resumes_and_plays(cli, fight, observation):
    stand_ins(STATES[fight])
    shipped = INTEGRATIONS / (PREFIX + fight)
    data = json.loads((shipped / "data.json").read_text())
    del data["info"]["Soma HP"]
    settings = (
        (shipped / "retro-dqn.yaml").read_text().replace("life: Soma HP", "life: Soma health")
    )
    game = game_copy(Path("game"), {"data.json": data, "retro-dqn.yaml": settings}, shipped)
    files = {"rom": "aria.gba", "state": f"{STATES[fight]}.state"}
    seen = {"env.view": "screen", "env.observation": observation}
    run = retro_dqn.train(game, steps=40, settings=QUICK | seen, **files).run_dir
    shutil.copytree(shipped, game, dirs_exist_ok=True)
    assert retro_dqn.train(resume=run, steps=50).steps == 50
    assert cli("eval", run, "--episodes", 1).status == 0


def test_after_importing_the_command_needs_no_flags(cli):
    stand_ins("boss_second")
    assert cli("import", "aria.gba", "--game", PREFIX + "2ndboss_2").status == 0
    (entry,) = cli("import", "boss_second.state", "--json").json["imported"]
    assert entry["games"] == [PREFIX + "2ndboss", PREFIX + "2ndboss_2"]
    assert cli("train", "--game", PREFIX + "2ndboss_2", "--steps", 20, *QUICK_SETS).status == 0


@pytest.mark.parametrize("fight", ["2ndboss", "2ndboss_2"])
def test_their_data_and_scenario_run_on_our_game_unchanged(fight):
    folder = INTEGRATIONS / (PREFIX + fight)
    with retro_dqn.make_env(
        GAME, data=folder / "data.json", scenario=folder / "scenario.json"
    ) as env:
        env.reset(seed=0)
        total, terminated = 0, False
        while not terminated:
            _, reward, terminated, _, info = env.step(env.action_names.index("UP+B"))
            total += reward
    dealt = BOSS_HEALTH - info["Manticore health"]
    assert info["Soma health"] == 0 and dealt > 0
    assert total == dealt - (HERO_HEALTH if fight == "2ndboss" else 0)
