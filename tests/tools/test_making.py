"""`state`, `new` and `import`."""

import hashlib
import random
from pathlib import Path

import pytest

from retro_dqn.errors import UserError
from retro_dqn.integration.consoles import consoles
from retro_dqn.integration.inputs import parse_inputs
from retro_dqn.system.opencv import cv2
from tests.integration.test_loading import ROM, STATE, zipped
from tests.support import (
    AIRSTRIKER,
    AT_START,
    BOSS_HEALTH,
    FIXTURES,
    NO_AUTO,
    SCREEN_SET,
    WARDEN,
    game_copy,
    in_worker,
    write_files,
)

GBA = consoles()["GbAdvance"]


def pressed(script):
    rows = parse_inputs(script, GBA)
    return ["+".join(GBA.buttons[slot] for slot in row.nonzero()[0]) for row in rows]


def test_input_scripts():
    assert pressed("wait 2, right + b 3;\nSTART,") == [
        *[""] * 2,
        *["B+RIGHT"] * 3,
        *["START"] * 4,
        *[""] * 4,
    ]
    assert pressed("UP+tap B 10") == ["B+UP"] * 4 + ["UP"] * 4 + ["B+UP"] * 2
    assert pressed("L 1, ((A 1)*2, wait 1) * 2, (B 1)*0") == ["L", *["A", "A", ""] * 2]


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("STRAT", "Did you mean 'START'"),
        ("wait", "frames"),
        ("wait -1", "frames"),
        ("B " + "9" * 30, "limit"),
        ("(((wait 0)*999)*999)*999999999", "limit"),
        ("(" * 999, "limit"),
        ("(A 4", "broken repeat"),
    ],
)
def test_a_bad_script_says_why(script, words):
    with pytest.raises(UserError, match=words):
        parse_inputs(script, GBA)


def test_any_script_is_parsed_or_refused():
    rng, parsed = random.Random(0), 0
    pieces = ["wait", "B", "UP", "tap", "+", ",", " ", " ", " 7", "²", "-", "\n", "(", ")*2"]
    for _ in range(2000):
        try:
            frames = parse_inputs("".join(rng.choices(pieces, k=rng.randint(0, 5))), GBA)
        except UserError:
            continue
        assert frames.shape[1] == 12
        parsed += 1
    assert 300 < parsed < 1700


def variables(cli, game, *options):
    report = cli("check", game, *options, "--steps", 0, *NO_AUTO, "--json").json
    assert report["ok"], report["findings"]
    return report["variables"]


def test_state_goes_on_from_another_and_overwrites_only_by_force(tmp_path, cli):
    game = game_copy(tmp_path / "g")
    command = ("state", game, "Hit.1", "--state", "Fight", "--inputs", "UP+B, wait 40")
    assert cli(*command).status == 0
    assert variables(cli, game, "--state", "Hit.1")["boss"] == BOSS_HEALTH - 8
    assert cv2.imread(str(game / "Hit.1.png")).shape == (320, 480, 3)
    assert cv2.imread(str(game / "Hit.1.way.png")).shape[1] > 3 * 240
    assert variables(cli, game) == AT_START
    assert "--force" in cli(*command).err and cli(*command, "--force").status == 0
    assert "cannot name a state" in cli("state", game, "../outside").err


def test_a_state_for_an_installed_game_goes_to_the_store(tmp_path, cli):
    made = cli(
        "state", "Airstriker-Genesis", "Later", "--state", "Level1", "--inputs", "wait 9", "--json"
    )
    assert Path(made.json["state"]).is_relative_to(tmp_path / ".store")
    assert variables(cli, "Airstriker-Genesis", "--state", "Later")["lives"] == 3


@pytest.mark.parametrize("name", ["mgba.ss1", "retroarch.state", "retroarch-uncompressed.state"])
def test_states_of_the_real_programs_convert_and_play_on(tmp_path, cli, name):
    game, foreign = game_copy(tmp_path / "g"), FIXTURES / "foreign" / name
    assert "--from" in cli("check", game, "--state", foreign).out
    assert cli("state", game, "Theirs", "--from", foreign).status == 0
    # Each was saved in the fight, after one dagger had struck.
    assert variables(cli, game, "--state", "Theirs")["boss"] == BOSS_HEALTH - 8
    played = cli(
        "eval", "--game", game, "--state", "Theirs", "--policy", "random", "--episodes", 2, "--json"
    )
    assert played.json["endings"] == {"lost": 2}


@pytest.mark.parametrize("name", ["duel5.ss1", "duel5.state"])
def test_a_state_saved_while_the_bios_waited_for_an_interrupt_plays_on(cli, name):
    Path("duel.gba").write_bytes((FIXTURES / "duel/duel5.gba").read_bytes())
    made = cli("state", "duel.gba", "Theirs", "--from", FIXTURES / "foreign" / name)
    assert (made.status, made.err) == (0, "")
    cli("new", "g", "--rom", "duel.gba", "--state", "Theirs.state")
    cli("state", "g", "Later", "--state", "Theirs", "--inputs", "wait 59")
    write_files(Path("g"), {"data.json": {"info": {"x": {"address": 0x02000200, "type": "<u4"}}}})
    first, later = (variables(cli, "g", "--state", state)["x"] for state in ("Theirs", "Later"))
    assert later - first == pytest.approx(60, abs=1)


def test_a_state_in_which_nothing_runs_gets_a_warning(cli):
    Path("idle.gba").write_bytes(ROM[:0xC0] + b"\xfe\xe7" * 0x4000)
    result = cli("state", "idle.gba", "X", "--from", WARDEN / "Fight.state")
    assert result.status == 0 and "stands still" in result.err


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"\x0a\0\0\0CRYPTWARDEN" + bytes(99), "VisualBoyAdvance"),
        (zipped({"Core.bin": "x"}), "BizHawk"),
        (b"\xff" * 32768, "battery save"),
        (b"RASTATE\x01MEM \x08\0\0\0GENPLUS-", "RetroArch state of another core"),
        ((WARDEN / "data.json").read_bytes(), "no format that we know"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats_are_named_and_refused(tmp_path, cli, content, words):
    Path("theirs").write_bytes(content)
    result = cli("state", game_copy(tmp_path / "g"), "X", "--from", "theirs")
    assert result.status == 1 and words in result.err
    assert not (tmp_path / "g/X.state").exists()


def test_a_foreign_state_of_another_game_is_refused(cli):
    Path("other.gba").write_bytes(ROM[:0xA0] + b"OTHER" + ROM[0xA5:])
    result = cli("state", "other.gba", "X", "--from", FIXTURES / "foreign/mgba.ss1")
    assert result.status == 1 and "would not load" in result.err


def open_with_stable_retro(folder):
    import stable_retro

    stable_retro.data.Integrations.add_custom_path(str(folder.parent))
    env = stable_retro.make(
        folder.name, inttype=stable_retro.data.Integrations.CUSTOM_ONLY, render_mode=None
    )
    env.reset()
    return env.step([0] * env.num_buttons)[1:]


@pytest.mark.parametrize("rom", [WARDEN / "rom.gba", AIRSTRIKER / "rom.md"], ids=["gba", "genesis"])
def test_new_writes_a_folder_that_stable_retro_opens_too(tmp_path, cli, rom):
    Path("download.zip").write_bytes(zipped({f"Game{rom.suffix.upper()}": rom.read_bytes()}))
    result = cli("new", "my game", "--rom", "download.zip")
    assert result.status == 0 and "retro-dqn state './my game'" in result.out
    report = cli("check", "my game", "--steps", 0, *NO_AUTO, *SCREEN_SET, "--json").json
    assert report["ok"] and any(
        "whatever the agent does" in f["message"] for f in report["findings"]
    )
    assert in_worker(open_with_stable_retro, tmp_path / "my game")[:2] == (1, False)


def test_our_own_folder_opens_in_stable_retro():
    assert in_worker(open_with_stable_retro, WARDEN) == (0, False, False, AT_START)


def test_new_overwrites_nothing(tmp_path, cli):
    folder = write_files(tmp_path / "g", {"Scenario.json": "mine"})
    result = cli("new", folder, "--rom", WARDEN / "rom.gba")
    assert result.status == 1 and "overwrites nothing" in result.err
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"Scenario.json": "mine"}


def known_game(name, body):
    files = {
        "rom.gba": None,
        "Fight.state": None,
        "rom.sha": hashlib.sha1(body).hexdigest().upper(),
    }
    return game_copy(Path("integrations", name), files)


def test_import_makes_a_known_game_ready_and_leaves_its_folder_alone(cli):
    folder = known_game("Known", ROM)
    before = sorted(folder.iterdir())
    files = {"a/game.zip": zipped({"x.GBA": ROM}), "Fight (1).state": STATE, "README.md": "x" * 999}
    result = cli("import", write_files(Path("downloads"), files), "--json")
    assert [entry["games"] for entry in result.json["imported"]] == [["Known"], ["Known"]]
    assert (result.status, result.json["unmatched"]) == (0, [])
    assert variables(cli, "Known") == AT_START and sorted(folder.iterdir()) == before


BODY = random.Random(0).randbytes(0x8000)
GENESIS_BODY = BODY[:0x100] + b"SEGA" + BODY[0x104:]


@pytest.mark.parametrize(
    ("name", "header", "body"),
    [
        ("a.nes", b"NES\x1a" + bytes(12), BODY),
        ("a.smc", bytes(512), BODY),
        ("a.sfc", b"", BODY),
        ("a.bin", bytes(512), GENESIS_BODY),
    ],
    ids=["nes", "smc", "sfc", "genesis"],
)
def test_import_sees_through_headers(cli, name, header, body):
    known_game("Known", body)
    Path(name).write_bytes(header + body)
    (entry,) = cli("import", name, "--json").json["imported"]
    assert entry["games"] == ["Known"]
    assert Path(entry["stored"][0]).read_bytes() == (header if name == "a.nes" else b"") + body


def test_an_unknown_rom_gets_its_hash_and_the_ways_on(cli):
    known_game("Known", b"another version")
    result = cli("import", WARDEN / "rom.gba")
    assert (
        result.status == 1
        and hashlib.sha1(ROM).hexdigest() in result.out
        and "retro-dqn new" in result.out
    )
    assert cli("import", WARDEN / "rom.gba", WARDEN / "Fight.state", "--game", "Known").status == 0
    assert variables(cli, "Known") == AT_START


def test_import_refuses_a_state_of_another_game_and_goes_on_after_a_bad_file(cli):
    known_game("Known", ROM)
    files = {
        "bad.zip": b"junk",
        "ok.gba": ROM,
        "Fight.state": (AIRSTRIKER / "Level1.state").read_bytes(),
    }
    report = cli("import", write_files(Path("downloads"), files), "--json").json
    assert [Path(entry["file"]).name for entry in report["imported"]] == ["ok.gba"]
    assert [Path(entry["file"]).name for entry in report["unmatched"]] == ["bad.zip", "Fight.state"]
