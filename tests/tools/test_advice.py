"""Nothing trains on rules that are known to be wrong, and advice works when it is followed."""

import gzip
import json
import lzma
import os
import re
import shlex
import signal
import struct
import zipfile
from pathlib import Path

import pytest

import retro_dqn
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.integration.consoles import consoles
from retro_dqn.integration.rom import read_rom
from retro_dqn.integration.written import RECORD_FILE, Verdict, Written, json_bytes
from retro_dqn.search.search import Search
from retro_dqn.setup.choose.by_rom import with_known_folder
from retro_dqn.setup.request import Request
from retro_dqn.system.locations import package_folder
from retro_dqn.workers.process import WorkerLost
from tests.support import (
    FIXTURES,
    NO_AUTO,
    QUICK_SETS,
    SCREEN_SET,
    WARDEN,
    game_copy,
    spec_of,
    workers_of,
    write_files,
)
from tests.toys import X, add, nes_rom, pressing, store, toy

WALK = nes_rom(pressing("RIGHT", add(X, 1)) + pressing("LEFT", add(X, -1)), store(X, 128))
TRAIN = ("train", "--steps", 2, *QUICK_SETS, "--json", "--game")


def test_a_bare_rom_takes_the_folder_that_its_hash_names(cli):
    write_files(Path(), {"p.a26": (package_folder("ale_py") / "roms/pong.bin").read_bytes()})
    briefly = "--episodes", 1, "--set", "env.max_steps=50", *SCREEN_SET
    report = cli("eval", "--game", "p.a26", "--policy", "random", *briefly, "--json").json
    assert report["game"] == "Pong-Atari2600" and list(report["action_counts"]) == [
        "NOOP",
        "UP",
        "DOWN",
    ]
    write_files(Path(), {"w.gba": (WARDEN / "rom.gba").read_bytes()})
    assert cli(*TRAIN, "w.gba").status == 0 and not Path("integrations").exists()
    game_copy("integrations/One")
    assert Path(with_known_folder(Request("w.gba")).game).name == "One"
    game_copy("integrations/Two")
    assert "has several folders: One, Two" in cli(*TRAIN, "w.gba").err


def made_by_new(verdict):
    game = game_copy("g")
    rules = {
        n: json_bytes(json.loads((game / n).read_text())) for n in ("data.json", "scenario.json")
    }
    return write_files(game, rules | {RECORD_FILE: Written.of(rules, True, verdict).model_dump()})


def test_a_folder_that_failed_its_proof_stops_train_until_its_rules_change(cli):
    game = made_by_new(Verdict(["it ended at once"]))
    scenario = game / "scenario.json"
    for _ in range(2):
        assert "failed its proof: it ended at once" in cli(*TRAIN, game).json["error"]
        scenario.write_bytes(
            b"\xef\xbb\xbf" + scenario.read_text("utf-8-sig").replace("\n", "\r\n").encode()
        )
    assert (
        not cli("check", game, "--steps", 0, *NO_AUTO, "--json").json["ok"]
        and not Path("runs").exists()
    )
    scenario.write_bytes(scenario.read_bytes().replace(b"-1", b"-2"))
    assert cli(*TRAIN, game).json["doubts"] == []


def test_an_open_doubt_is_told_at_each_run_and_an_older_record_counts_as_failed(cli):
    game = made_by_new(Verdict([], ["no trial was lost"]))
    result = cli(*TRAIN, game)
    assert result.json["doubts"] == ["no trial was lost"] and "is not proven" in result.err
    older = json.loads((FIXTURES / "formats/v1/new.json").read_text())
    write_files(game, {RECORD_FILE: older | {"sha1": Written.read(game).sha1}})
    assert "an earlier version" in cli(*TRAIN, game).json["error"]


def test_solve_refuses_a_folder_that_failed_its_proof(cli):
    result = cli("solve", made_by_new(Verdict(["it ended at once"])), "--steps", 10)
    assert result.status == 1 and "failed its proof: it ended at once" in result.err
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.7z", b"7z\xbc\xaf\x27\x1c" + bytes(900), "7z archive. Unpack"),
        ("a.nes", b"Rar!\x1a\x07" + bytes(900), "RAR archive. Unpack"),
        ("a.nes.gz", gzip.compress(WALK), "gzip archive. Unpack"),
        ("a.xz", lzma.compress(WALK), "xz archive. Unpack"),
        ("a.nes", WALK[16:], "lacks the iNES header"),
        ("a.nes", b"\0" + WALK[1:], "first bytes 4E 45 53 1A"),
        ("a.gba", bytes(range(256)) * 64, "its header is wrong"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_rom_that_cannot_load_is_told_why(cli, name, content, words):
    Path(name).write_bytes(content)
    assert words in cli("train", "--game", name).err


def test_a_console_whose_core_is_not_installed_is_named(monkeypatch):
    others = {name: c for name, c in consoles().items() if name not in ("GameBoy", "GbColor")}
    monkeypatch.setattr("retro_dqn.integration.rom.consoles", lambda: others)
    Path("a.gb").write_bytes(bytes(range(256)) * 128)
    with pytest.raises(
        retro_dqn.UserError, match="Game Boy, and this stable-retro has no emulator"
    ):
        read_rom(Path("a.gb"))


def test_retroarchs_state_converts_as_advised_and_others_are_named(cli):
    game = toy(WALK, {"x": X}, {"x": {"reward": 1, "penalty": 1}})
    core = spec_of(game).integration.states[0].data

    def wrapped(state):
        return b"RASTATE\1MEM " + struct.pack("<I", len(state)) + state + bytes(-len(state) % 8)

    write_files(game, {"Mine.state": wrapped(core), "other": wrapped(bytes(range(256)) * 9)})
    said = cli("check", game, "--state", "Mine", "--steps", 0, *NO_AUTO).out
    assert cli(*shlex.split(re.search("retro-dqn (state .*)", said)[1])).status == 0
    assert cli("check", game, "--state", "Converted", "--steps", 0, *NO_AUTO).status == 0
    other = cli("state", game, "B", "--from", game / "other")
    assert "RetroArch's fceumm core" in other.err and "is a " not in other.out
    with zipfile.ZipFile("b.State", "w") as file:
        file.writestr("Core.bin", core)
    assert "is a BizHawk state" in cli("state", game, "B", "--from", "b.State").err


def die_once(tracer, mark, number):
    if not mark.exists():
        mark.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return number


def test_a_finder_worker_that_is_killed_does_its_job_again(tmp_path):
    with TracerPool(read_rom(WARDEN / "rom.gba"), None) as pool:
        assert pool.map(die_once, [(tmp_path / "a", n) for n in range(3)]) == [0, 1, 2]
        assert pool.surviving(die_once, [(tmp_path / "b", n) for n in range(3)]) == [0, 1, 2]
    assert "rom.gba" not in str(WorkerLost("was killed", True).blamed_on("rom.gba", "", ""))


@pytest.mark.parametrize("kills", [1, 99])
def test_a_search_outlives_its_workers(kills):
    spec, left, others = spec_of(), [kills], workers_of()
    spec = spec.without_randomness(spec.integration.states[0])

    def keep_going(now):
        if now.steps > 200 and left[0]:
            left[0] -= 1
            for worker in sorted(workers_of() - others, key=lambda w: w.pid)[
                : 1 if kills == 1 else None
            ]:
                worker.kill()
        return now.steps < 600

    found = Search(spec, 0, workers=2).run(keep_going)
    assert found.best.steps and (found.steps >= 600) == (kills == 1)
    if kills == 1:
        assert found.best.actions == Search(spec, 0, workers=2).run(keep_going).best.actions
