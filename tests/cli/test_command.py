import os
import pty
import re
import subprocess
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest

from retro_dqn.cli.main import _COMMANDS
from tests.integration.test_loading import DATA
from tests.manual import commands_in
from tests.support import (
    BOSS_ADDRESS,
    COMMAND,
    HERO_ADDRESS,
    NO_AUTO,
    QUICK_SETS,
    ROOT,
    WARDEN,
    finish,
    game_copy,
    start,
    wait_for,
    without_packages,
)
from tests.survival.forked import Forked


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True
    )
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "train" in done.stdout and "typer" in imported
    assert not imported & {"torch", "numpy", "pydantic", "stable_retro", "cv2", "pygame"}


def test_help_gives_each_commands_whole_summary(cli):
    listed = " ".join(cli("--help").out.split())
    assert [name for name, run in _COMMANDS.items() if f"{name} {run.__doc__}" not in listed] == []


@pytest.mark.parametrize("held", ["A", "tap A", "TAP a", "right + tap A"])
def test_an_action_is_held_by_its_name_or_as_its_folder_lists_it(cli, held):
    actions = ("--set", "env.actions=[NOOP, tap A, RIGHT+tap A]", "--set", "env.max_steps=2")
    counts = cli("eval", "--policy", f"hold:{held}", "--episodes", 1, *actions, "--json").json
    assert counts["action_counts"]["RIGHT+A" if "+" in held else "A"] == 2


def test_the_version_is_the_packages(cli):
    stated = re.search(r'^version = "(.*)"', (ROOT / "pyproject.toml").read_text(), re.M)[1]
    assert cli("--version").out == f"retro-dqn {stated}\n"


def test_missing_system_libraries_get_one_line(tmp_path):
    error = "libGL.so.1: cannot open shared object file: No such file or directory"
    (tmp_path / "cv2.py").write_text(f"raise ImportError({error!r})")
    result = finish(start("train", env=os.environ | {"PYTHONPATH": str(tmp_path)}))
    (line,) = result.err.splitlines()
    assert result.status == 1 and "apt-get install libgl1 libglib2.0-0" in line


def test_json_stays_clean_when_a_script_prints(tmp_path):
    files = {
        "scenario.json": {"reward": {"script": "lua:pay"}, "scripts": ["s.lua"]},
        "s.lua": "function pay() print(string.rep('noise', 2000)) return 1 end",
    }
    result = finish(
        start("check", game_copy(tmp_path / "g", files), "--steps", 2, *NO_AUTO, "--json")
    )
    assert result.json["ok"] and "noise" in result.err and len(result.err) < 6000


def test_control_characters_in_names_are_spelt_out(cli):
    name = "hp\x1b]0;owned\x07\r\x9b"
    data = {"info": DATA["info"] | {name: {"address": BOSS_ADDRESS, "type": "<u2"}}}
    game = game_copy(Path(name), {"data.json": data})
    for result in (
        cli("check", game, "--steps", 0, *NO_AUTO),
        cli("check", game, "--rom", name + "x"),
    ):
        assert "hp\\x1b]0;owned" in result.out and not {*"\x1b\x07\r\x9b"} & {*result.out}
    assert cli("check", game, "--steps", 0, *NO_AUTO, "--json").json["variables"][name] == 320


def test_a_terminal_gets_a_bar(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "100")
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    shown = bytearray()

    def shows_a_bar():
        with suppress(BlockingIOError):
            shown.extend(os.read(ours, 1 << 16))
        return re.search(r"━.* steps .*mean\(\d+\) .* \d:\d\d left", shown.decode(errors="ignore"))

    command = "train", "--steps", 5000, *QUICK_SETS, "--set", "warmup_steps=5000"
    with Forked(*command, terminal=os.ttyname(theirs)):
        wait_for(shows_a_bar)
    os.close(theirs)
    os.close(ours)


def test_an_installed_wheel_trains_and_plays_with_no_other_file_and_no_window_library(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    env = without_packages("pygame", path=[tmp_path / "site"])
    played = finish(start("play", "--set", "env.max_steps=20", "--json", env=env))
    assert Path(played.json["model"]).is_relative_to(tmp_path / "site/retro_dqn/bundled")
    trained = finish(start("train", "--steps", 120, "--run-dir", "run", *QUICK_SETS, env=env))
    assert trained.status == 0 and Path("run/report.html").exists()
    made = finish(start("state", "CryptWarden-GbAdvance", "Mine", "--json", env=env))
    assert Path(made.json["state"]).is_relative_to(tmp_path / ".store")


def test_the_walk_through_leads_from_a_bare_rom_to_training(cli, monkeypatch, short_plays):
    monkeypatch.setattr("retro_dqn.finder.goals._WIN_SEARCH_STEPS", 0.5)
    commands = commands_in("your-game.md", "A bare ROM")
    assert [command[0] for command in commands] == ["state", "new", "check", "solve", "train"]
    Path("mystery.gba").write_bytes((WARDEN / "rom.gba").read_bytes())
    commands[-2] += ["--steps", "100"]
    commands[-1] += ["--steps", "150", *QUICK_SETS]
    results = [cli(*command, "--json") for command in commands]
    assert [result.status for result in results] == [0] * 5
    _, found, checked, solved, trained = (result.json for result in results)
    assert [(found[who]["address"], found[who]["type"]) for who in ("boss", "player")] == [
        (BOSS_ADDRESS, "<u2"),
        (HERO_ADDRESS, "<u4"),
    ]
    assert solved["length"] > 0 and Path("win.mp4").exists()
    assert checked["findings"] == [] and trained["updates"] > 0 and trained["win_rate"] == 0
