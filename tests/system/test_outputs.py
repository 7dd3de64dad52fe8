"""No command loses a file, or leaves a part of one."""

import resource
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from retro_dqn.errors import FileError
from retro_dqn.runs.video import Mp4Writer
from retro_dqn.system.atomic import replace_together, replacing
from retro_dqn.system.outputs import output_file, write_numbered, write_output
from tests.support import NO_AUTO, finish, in_worker, start, wait_for, write_files


def contents(folder="."):
    return {p.name: p.read_bytes() for p in Path(folder).iterdir() if p.is_file()}


def test_an_output_keeps_each_other_file_of_its_name():
    for content in (b"first", b"second", b"second", b"third"):
        write_output(Path("a.png"), content)
    assert contents() == {"a.png": b"third", "a.png.~1~": b"first", "a.png.~2~": b"second"}


def test_an_output_that_fails_changes_nothing():
    write_output(Path("a.mp4"), b"mine")
    with pytest.raises(KeyboardInterrupt), output_file(Path("a.mp4")) as file:
        file.write(b"half")
        assert contents() == {"a.mp4": b"mine"}  # so a kill leaves nothing either
        raise KeyboardInterrupt
    assert contents() == {"a.mp4": b"mine"}


def test_writers_at_once_share_no_name_and_lose_nothing():
    every = [bytes([number]) * 1000 for number in range(16)]
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda content: write_numbered(Path("m"), "g", ".bk2", content), every))
        list(pool.map(lambda content: write_output(Path("o/a.png"), content), every))
    assert sorted(contents("m").values()) == every == sorted(contents("o").values())


def write_with_little_room():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
    with pytest.raises(FileError, match="Free some space"):
        replace_together({Path("a"): b"new", Path("b"): bytes(1000)})
    with pytest.raises(FileError, match="Free some space"):
        write_output(Path("a"), bytes(1000))
    for frames in (1, 60):  # failing as it closes, and on the way
        with (
            pytest.raises(FileError, match="Free some space"),
            output_file(Path("a")) as file,
            closing(Mp4Writer(file, 60)) as writer,
        ):
            for picture in np.random.default_rng(0).integers(256, size=(frames, 64, 64, 3)):
                writer.add(picture.astype(np.uint8))


def test_a_full_disk_changes_none_of_the_files():
    Path("a").write_bytes(b"old")
    in_worker(write_with_little_room)
    assert contents() == {"a": b"old"}


def test_what_a_killed_writer_left_goes_with_the_next_write():
    code = "import os, pathlib, retro_dqn.system.atomic as a\n"
    code += "with a.replacing(pathlib.Path('w[1].bin')): os._exit(0)"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert len(contents()) == 1
    with replacing(Path("w[1].bin")) as file:
        file.write(b"whole")
    assert contents() == {"w[1].bin": b"whole"}


def test_commands_keep_what_they_replace(cli, quick_run):
    names = ("win.bk2", "win.gif", "seen.png", "report.png")
    write_files(Path(), {name: f"my {name}" for name in names})
    assert cli("solve", "--steps", 20, "--out", "win.bk2", "--video", "win.gif").status == 0
    assert cli("check", "--steps", 0, *NO_AUTO, "--png", "seen.png").status == 0
    assert "is kept as report.png.~1~" in cli("report", quick_run.run_dir).out
    assert [Path(f"{name}.~1~").read_text() for name in names] == [f"my {n}" for n in names]
    assert cli("play", "win.bk2").status == 0


def test_sigterm_tidies_up_as_ctrl_c_does():
    process = start("dataset", "--policy", "random", "--episodes", 1000, "--out", "data")
    wait_for(lambda: any(Path("data").glob(".partial/*/*.png")))
    process.terminate()
    assert finish(process).status == 143 and not Path("data/.partial").exists()
