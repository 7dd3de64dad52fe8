"""Whatever ends a run, it saves if it can."""

import csv
import os
import resource
import shlex
import shutil
import signal
from pathlib import Path

import pytest

import retro_dqn
from retro_dqn.errors import UserError
from retro_dqn.runs.weights import load_weights
from retro_dqn.system.signals import StopRequest
from tests.support import NO_AUTO, QUICK, QUICK_SETS, finish, game_copy, start, write_files
from tests.survival.runs import RUN, assert_logs_go_only_forward, episodes_of, saved_state

pytestmark = pytest.mark.usefixtures("brief_scoring")
SERIAL = QUICK | {"env.backend": "serial", "evaluation.episodes": 1}
LUA = {"scenario.json": {"reward": {"script": "lua:pay"}, "scripts": ["s.lua"]}}


class At(retro_dqn.Callback):
    """Does something once, at step 50."""

    def __init__(self, action):
        self.actions = [action]

    def on_steps(self, progress, look):
        if progress.steps >= 50 and self.actions:
            self.actions.pop()()


def train(*callbacks, game=None, settings=SERIAL):
    return retro_dqn.train(game, steps=100, settings=settings, run_dir=RUN, callbacks=callbacks)


@pytest.mark.parametrize("error", [BrokenPipeError(), MemoryError(), KeyError(), SystemExit()])
def test_any_error_saves_the_run_and_is_passed_on(error):
    def fail():
        raise error

    with pytest.raises(type(error)):
        train(At(fail))
    assert (
        saved_state()["progress"]["steps"] == load_weights(RUN / "weights/last.safetensors").steps
    )
    assert saved_state()["progress"]["steps"] >= 50


def test_a_closed_pipe_saves_the_run():
    settings = (*QUICK_SETS, "--set", "evaluation.every_steps=100")
    with start("train", "--minutes", 1, *settings, "--run-dir", RUN) as process:
        next(line for line in process.stdout if "Evaluation" in line)
        process.stdout.close()
        assert process.wait(50) == 1 and "Traceback" not in process.stderr.read()
    assert saved_state()["progress"]["steps"] >= 200


def test_a_hang_up_stays_ignored_under_nohup():
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with StopRequest() as stop:
            os.kill(os.getpid(), signal.SIGHUP)
    finally:
        signal.signal(signal.SIGHUP, before)
    assert not stop()


def test_a_renamed_folder_is_followed_and_a_removed_one_made_again():
    assert train(At(lambda: RUN.rename("renamed"))).run_dir == Path("renamed").resolve()
    assert not RUN.exists() and saved_state("renamed")["progress"]["steps"] == 100
    assert_logs_go_only_forward(2, "renamed")
    train(At(lambda: shutil.rmtree(RUN)))
    assert retro_dqn.train(resume=RUN, steps=120).steps == 120


def test_a_script_that_failed_is_fixed_and_the_advice_goes_on(cli):
    script = "function pay() return scenario.frame > 60 and data.bos or 1 end"
    game = game_copy(Path("game"), LUA | {"s.lua": script})
    failed = cli("train", "--game", game, "--steps", 90, *QUICK_SETS, "--run-dir", "my run")
    assert failed.status == 1 and "s.lua: line 1" in failed.err
    assert saved_state("my run")["progress"]["steps"] > 0
    write_files(game, {"s.lua": "function pay() return 1 end"})
    resumed = cli(*shlex.split(failed.err.rpartition("retro-dqn ")[2]), "--json")
    assert resumed.json["steps"] == 90 and "changed since the error" in resumed.err
    write_files(game, {"s.lua": "function pay() return 2 end"})
    assert "changed since this run began" in cli("train", "--resume", "my run").err


def test_a_script_edited_during_a_run_changes_nothing():
    game = game_copy(Path("game"), LUA | {"s.lua": "function pay() return 1 end"})
    edit = At(lambda: write_files(game, {"s.lua": "function pay() return 9 end"}))
    result = train(edit, game=game, settings=QUICK | {"env.max_steps": 5})
    assert {float(row["return"]) for row in episodes_of()} == {20} == {*result.random_play.returns}


def test_a_resume_notices_a_changed_hook_and_no_comment(cli):
    hooks, source = Path("hooks.py"), "def reward(before, after, raw): return raw / 8"
    sets = (*QUICK_SETS, "--hooks", hooks, "--steps", 2)
    hooks.write_text(source)
    cli("train", *sets, "--run-dir", RUN)
    for edited, is_noticed in ((source + "  # eighths", False), (source + "0", True)):
        hooks.write_text(edited)
        result = cli("train", "--resume", RUN, *sets)
        assert result.status == 0 and ("the code of hooks.py changed" in result.err) == is_noticed


@pytest.mark.parametrize("left", ["its first checkpoint", "no checkpoint"])
def test_a_run_that_died_before_it_saved_any_learning_starts_again(left):
    def die():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(At(die))
    if left == "no checkpoint":
        (path,) = RUN.glob("checkpoints/*")
        path.rename(path.with_name(f".{path.name}.partial"))
    shutil.copytree(RUN, "copy")
    assert retro_dqn.train(resume="copy").steps == 100
    shutil.copytree(RUN, "annotated")
    Path("annotated/notes.txt").touch()
    with pytest.raises(UserError, match="overwrites nothing"):
        retro_dqn.train(steps=1, run_dir="annotated")
    assert_logs_go_only_forward(train().episodes)


@pytest.mark.parametrize(
    ("delimiter", "point", "encoding"), [(";", ",", "utf-8-sig"), ("\t", ".", "utf-16")]
)
def test_a_table_that_a_spreadsheet_saved_goes_on_in_one_format(
    quick_run, delimiter, point, encoding
):
    shutil.copytree(quick_run.run_dir, RUN)
    before = episodes_of()
    with (RUN / "episodes.csv").open("w", encoding=encoding, newline="") as file:
        table = csv.DictWriter(file, ["note", *sorted(before[0])], delimiter=delimiter)
        table.writeheader()
        table.writerows({k: v.replace(".", point) for k, v in row.items()} for row in before[::-1])
    edited = (RUN / "episodes.csv").read_bytes()
    assert_logs_go_only_forward(retro_dqn.train(resume=RUN, steps=700).episodes)
    assert episodes_of()[: len(before)] == before
    assert [path.read_bytes() for path in RUN.glob("episodes_*.csv")] == [edited]


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        (["network.hidden=[8192, 8192, 8192, 8192]"], "network.hidden"),
        (["network.convolutions=[{channels: 1024, kernel: 1, stride: 1}]"], "network.hidden"),
        (["agent.batch_size=8192", "env.size=[4096, 4096]", "env.whole_factors=false",
          "network.pool_to=1"], "agent.batch_size"),
    ],
)  # fmt: skip
def test_what_memory_cannot_hold_is_refused_by_name(cli, settings, key):
    result = cli(
        "train", "--steps", 1, *NO_AUTO, *(part for s in settings for part in ("--set", s))
    )
    assert result.status == 1 and key in result.err and not Path("runs").exists()


def test_a_limit_on_address_space_counts_as_memory():
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (12 << 30, 12 << 30))

    steps = "replay.capacity_steps=5000000"  # 11 GiB
    result = finish(start("train", "--steps", 1, *NO_AUTO, "--set", steps, preexec_fn=limit))
    assert result.status == 1 and "Give --set replay.capacity_steps=" in result.err
