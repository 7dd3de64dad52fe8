"""Finding folders, and reading them as people really keep them."""

import gzip
import hashlib
import io
import json
import struct
import zipfile

import pytest
import zstandard

from retro_dqn.config.documents import read_json, validate
from retro_dqn.config.schema import GameChoice
from retro_dqn.errors import UserError
from retro_dqn.integration.folders import find_game
from retro_dqn.integration.loader import read_integration
from retro_dqn.integration.problems import Problems
from retro_dqn.integration.schema import DataFile, Scenario
from tests.support import (
    AIRSTRIKER,
    AT_START,
    BOSS_ADDRESS,
    FIXTURES,
    GAME,
    HERO_ADDRESS,
    NO_AUTO,
    SCREEN_SET,
    THEIR_GAMES,
    WARDEN,
    game_copy,
    warden_state,
    write_files,
)

ROM, STATE = (WARDEN / "rom.gba").read_bytes(), (WARDEN / "Fight.state").read_bytes()
DATA, SCENARIO = (read_json(WARDEN / name) for name in ("data.json", "scenario.json"))
HEX_DATA = {"info": {k: v | {"address": hex(v["address"])} for k, v in DATA["info"].items()}}


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def windows(name, encoding="utf-8-sig"):
    return {name: (WARDEN / name).read_text().replace("\n", "\r\n").encode(encoding)}


TEXT_FILES = ("data.json", "scenario.json", "metadata.json", "retro-dqn.yaml")
UNTIDY = {
    "bom and crlf": {k: v for name in TEXT_FILES for k, v in windows(name).items()},
    "utf-16": {k: v for name in TEXT_FILES for k, v in windows(name, "utf-16").items()},
    "letter case": {
        **{"data.json": None, "Data.JSON": DATA, "rom.gba": None, "ROM.GBA": ROM},
        **{"Fight.state": None, "fight.STATE": STATE},
    },
    "hexadecimal addresses": {"data.json": HEX_DATA},
    "numbers in quotes and with points": {
        "data.json": {
            "info": {
                "boss": {"address": str(BOSS_ADDRESS), "type": "<U2"},
                "hero": {"address": float(HERO_ADDRESS), "type": "<u4"},
            }
        },
        "scenario.json": {
            "reward": {"variables": {"boss": {"penalty": "-1.0", "measurement": "DELTA"}}},
            "done": {"condition": "ANY", "variables": {"boss": {"op": "Equal", "reference": "0"}}},
            "crop": ["0", 0.0, 0, 0],
        },
    },
    "a player's state that is not there": {
        "metadata.json": {"default_state": "Fight", "default_player_state": ["Fight.", "Two"]}
    },
    "remarks as keys": {"scenario.json": SCENARIO | {"_comment": "x", "description": "y"}},
    "any rom name": {"rom.gba": None, "Crypt Warden (World) [!].gba": ROM},
    "raw dump": {"rom.gba": None, "dump.bin": ROM},
    "zipped rom": {
        "rom.gba": None,
        "game.ZIP": zipped({"README.md": "x" * 600, "a/Game.gba": ROM, "__MACOSX/._Game.gba": "x"}),
    },
    "no metadata": {"metadata.json": None},
    "metadata with no default": {"metadata.json": {"tags": []}},
    "state not gzipped": {"Fight.state": warden_state()},
    "state gzipped twice": {"Fight.state": gzip.compress(STATE)},
    "dots in a state name": {
        **{"Fight.state": None, "1P.Boss.2.state": STATE, "1P.state": b"junk"},
        "metadata.json": {"default_state": "1P.Boss.2"},
    },
    "states in a subfolder": {"Fight.state": None, "states/Fight.state": STATE},
    "a data file for each level": {
        **{"data.json": None, "data-Fight.json": DATA},
        "data-Other.json": {"info": {}},
    },
    "stray files": {
        **{"README.md": "# Notes\n" * 99, ".DS_Store": b"\0", "._rom.gba": b"\0", "rom.sav": b"\0"},
        **{"backup.zip": b"junk", "notes.json": "not json", "old/data.json": "junk"},
    },
}


@pytest.mark.parametrize("case", UNTIDY)
def test_an_untidy_folder_reads_as_the_clean_one(tmp_path, cli, case):
    folder = game_copy(tmp_path / "mon jeu-Genesis", UNTIDY[case])
    report = cli("check", folder, "--steps", 0, *NO_AUTO, "--json").json
    assert (report["findings"], report["variables"]) == ([], AT_START)
    assert report["explanation"][-1].startswith("is won if")


def test_the_search_order(tmp_path, monkeypatch):
    assert find_game(GAME).path == WARDEN
    local = game_copy(tmp_path / "integrations" / GAME)
    assert find_game(GAME).path == local
    named = game_copy(tmp_path / "named" / GAME)
    monkeypatch.setenv("RETRO_DQN_INTEGRATIONS", str(named.parent))
    assert find_game(GAME.lower()).path == named
    given = game_copy(tmp_path / "given" / GAME)
    assert find_game(GAME, given.parent).path == given
    assert find_game(f"integrations/{GAME}/").path == local


@pytest.mark.parametrize("name", ["Airstriker-Genesis", "Airstriker-Genesis-v0"])
def test_a_folder_of_settings_alone_adds_to_the_bundled_game(tmp_path, name):
    write_files(tmp_path, {f"integrations/{name}/retro-dqn.yaml": "actions: [LEFT, RIGHT]"})
    integration = read_integration(find_game("Airstriker-Genesis"), GameChoice(), Problems())
    assert integration.rom.path == AIRSTRIKER / "rom.md"
    settings = integration.settings
    assert (list(settings.actions), settings.life) == (["LEFT", "RIGHT"], "lives")


def test_any_other_folder_borrows_nothing_from_the_bundled_game(tmp_path, cli):
    game_copy(tmp_path / "integrations" / AIRSTRIKER.name, {"scenario.json": None}, AIRSTRIKER)
    (finding,) = cli("check", "Airstriker-Genesis", "--json").json["findings"]
    assert finding["file"].endswith("scenario.json") and "is missing" in finding["message"]


@pytest.mark.parametrize(
    ("typed", "meant"), [("CryptWarden", GAME), ("Airstrikr-Genesis", "Airstriker-Genesis")]
)
def test_a_misspelt_game_gets_the_nearest(typed, meant):
    with pytest.raises(UserError, match=f"Did you mean '{meant}'"):
        find_game(typed)


def test_list_says_what_each_game_needs(tmp_path, cli):
    game_copy(tmp_path / "integrations/Dropped")
    game_copy(tmp_path / "integrations/Broken", {"metadata.json": "{", "data.json": None})
    games = {
        game["name"]: (game["ready"], game["missing"])
        for game in cli("list", "--json").json["games"]
    }
    for name in (GAME, "Dropped", "Airstriker-Genesis", "Pong-Atari2600"):
        assert games[name] == (True, [])
    assert games["Castlevania-aria-of-sorrow-1stboss"] == (False, ["ROM", "boss_first.state"])
    assert games["Broken"] == (False, ["start state", "data.json"])
    assert games["SuperMarioBros-Nes"] == (False, ["ROM"])
    assert "SuperMarioBros" not in cli("list").out


def test_the_schemas_take_every_one_of_stable_retros_games():
    folders = [path.parent for path in THEIR_GAMES.glob("*/scenario.json")]
    for folder in folders:
        names = set(validate(DataFile, read_json(folder / "data.json"), folder).info)
        assert names == set(json.loads((folder / "data.json").read_bytes())["info"])
        validate(Scenario, read_json(folder / "scenario.json"), folder)
    assert len(folders) > 1000


def test_a_known_rom_with_no_header_is_told_by_its_hash(tmp_path, cli):
    rom = bytearray((AIRSTRIKER / "rom.md").read_bytes())
    rom[0x100:0x110] = b" " * 16
    files = {"rom.md": None, "rom.sha": hashlib.sha1(rom).hexdigest()}
    game = game_copy(tmp_path / "integrations/Bare-Genesis", files, AIRSTRIKER)
    (tmp_path / "dump.bin").write_bytes(rom)
    assert cli("import", "dump.bin", "--json").json["imported"][0]["games"] == ["Bare-Genesis"]
    flags = "--steps", 0, *NO_AUTO, "--set", "env.actions=[B]", *SCREEN_SET
    flags += "--set", "reward.life=null"
    assert cli("check", game, *flags, "--json").json["variables"]["lives"] == 3


def test_a_retroarch_state_packed_with_zstd_converts(tmp_path, cli):
    plain = (FIXTURES / "foreign/retroarch-uncompressed.state").read_bytes()
    chunks = [zstandard.compress(plain[at : at + 2**17]) for at in range(0, len(plain), 2**17)]
    packed = b"#RZIPv\x02#" + struct.pack("<IQ", 2**17, len(plain))
    packed += b"".join(struct.pack("<I", len(chunk)) + chunk for chunk in chunks)
    game = game_copy(tmp_path / "g", {"whole": packed, "cut": packed[:-9]})
    assert cli("state", game, "Cut", "--from", game / "cut").status == 1
    assert cli("state", game, "Whole", "--from", game / "whole").status == 0
    report = cli("check", game, "--state", "Whole", "--steps", 0, *NO_AUTO, "--json").json
    assert report["variables"]["boss"] == AT_START["boss"] - 8
