"""Each fault, on real processes."""

import os
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest

import retro_dqn
from retro_dqn.errors import UserError
from retro_dqn.runs.weights import load_weights
from retro_dqn.system import machine
from retro_dqn.workers.restarts import MOST_RESTARTS
from tests.support import (
    COMMAND,
    QUICK,
    QUICK_SETS,
    SCREEN,
    finish,
    game_copy,
    is_gone,
    wait_for,
    workers_of,
    write_files,
)
from tests.survival.forked import Forked
from tests.survival.runs import (
    OFTEN,
    RUN,
    assert_logs_go_only_forward,
    checkpoints,
    episodes_of,
    journal,
    running,
    same_weights,
    saved_state,
)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_to_the_whole_group_saves_first(number):
    with running(*OFTEN, reports=True) as (process, workers):
        os.killpg(process.pid, number)
        result = finish(process)
    assert result.status == 128 + number and "train --resume run" in result.err
    steps = load_weights(RUN / "weights/last.safetensors").steps
    assert steps == saved_state()["progress"]["steps"] == result.json["steps"] > 0
    assert len(episodes_of()) == result.json["episodes"]
    assert len(workers) == 2 and all(map(is_gone, workers))


def freeze_during_a_save(process):
    def is_saving():
        return any((RUN / "checkpoints").glob(".*.partial"))

    while process.poll() is None:
        if is_saving():
            process.send_signal(signal.SIGSTOP)
            wait_for(lambda: psutil.Process(process.pid).status() == psutil.STATUS_STOPPED)
            if is_saving():
                return
            process.send_signal(signal.SIGCONT)
        time.sleep(0.001)
    pytest.fail("the run ended")


@pytest.mark.usefixtures("brief_scoring")
def test_a_second_ctrl_c_quits_at_once_and_harms_nothing():
    with running(*OFTEN) as (process, workers):
        for worker in workers:  # the first Ctrl-C now waits for a step that never ends
            os.kill(worker, signal.SIGSTOP)
        time.sleep(1)
        for _ in range(2):
            process.send_signal(signal.SIGINT)
            time.sleep(0.5)
        result = finish(process)
    assert (result.status, result.json) == (130, {"error": "Interrupted."})
    assert all(map(is_gone, workers))
    steps = saved_state()["progress"]["steps"] + 100
    assert_logs_go_only_forward(retro_dqn.train(resume=RUN, steps=steps).episodes)


@pytest.mark.usefixtures("brief_scoring")
def test_every_kill_resumes_from_a_whole_checkpoint_and_leaves_nothing():
    rng, shared_before = random.Random(0), set(Path("/dev/shm").iterdir())

    def kill(process, during_a_save):
        time.sleep(rng.random() / 2)
        workers = [child.pid for child in psutil.Process(process.pid).children(recursive=True)]
        # Shared frames have no name, so even a container's small /dev/shm is no limit.
        assert not [m for m in psutil.Process(process.pid).memory_maps() if "/dev/shm" in m.path]
        if during_a_save:
            freeze_during_a_save(process)
        process.kill()
        assert "Warning" not in finish(process).err
        wait_for(lambda: all(map(is_gone, workers)), seconds=10)
        return int(checkpoints()[-1].stem)

    with running(*OFTEN) as (process, _):
        saved_at = [kill(process, during_a_save=True)]
    for during_a_save in (False, True):
        with Forked("train", "--resume", RUN) as process:
            wait_for(lambda: int(checkpoints()[-1].stem) > saved_at[-1])
            saved_at.append(kill(process, during_a_save))
    result = retro_dqn.train(resume=RUN, steps=saved_at[-1] + 100)
    assert [entry["step"] for entry in journal("resume")] == saved_at
    assert_logs_go_only_forward(result.episodes)
    assert not list(RUN.rglob("*.partial")) and set(Path("/dev/shm").iterdir()) <= shared_before


def test_a_run_in_training_is_locked_and_can_still_be_played(cli):
    with running(*OFTEN) as (process, _):
        refused = cli("train", "--resume", RUN)
        assert refused.status == 1 and "another process" in refused.err
        wait_for((RUN / "weights/last.safetensors").exists)
        for command in ("play", "eval"):
            assert cli(command, RUN, "--episodes", 1, "--json").json["lengths"] == [40]
        assert process.poll() is None


class Saboteur(retro_dqn.Callback):
    """Signals the run's newest worker at each of these steps."""

    def __init__(self, number, steps):
        self.number, self.steps = number, list(steps)
        self.strangers = workers_of()

    def on_steps(self, progress, look):
        if self.steps and progress.steps >= self.steps[0]:
            self.steps.pop(0)
            workers = workers_of() - self.strangers
            max(workers, key=lambda worker: worker.pid).send_signal(self.number)


@pytest.mark.parametrize(
    ("number", "how"), [(signal.SIGSEGV, "died of signal 11"), (signal.SIGSTOP, "gave no answer")]
)
@pytest.mark.usefixtures("brief_scoring")
def test_a_crashed_or_hung_worker_is_restarted(number, how, monkeypatch, caplog):
    monkeypatch.setattr("retro_dqn.envs.vector.subprocess.HANG_SECONDS", 2)
    saboteur = Saboteur(number, [110])
    settings = QUICK | {"reward.life_loss_ends_return": False, "agent.batch_size": 8}
    result = retro_dqn.train(steps=200, settings=settings, run_dir=RUN, callbacks=[saboteur])
    (lost,) = journal("worker_lost")
    assert how in lost["how"] and how in caplog.text
    assert result.steps == 200 and {row["length"] for row in episodes_of()} == {"40"}
    replay = saved_state()["replay"]
    # Each episode's last frame has no step, be it ended, running or cut, and none was terminal.
    assert (~replay["has_step"]).sum() == (replay["history"] == 0).sum() == result.episodes + 3
    assert replay["has_step"].sum() == 200 and not replay["terminal"].any()


def test_workers_that_keep_failing_save_the_run_and_stop_it():
    saboteur = Saboteur(signal.SIGKILL, range(50, 1000, 20))
    with pytest.raises(UserError, match=r"failed 5 times.*\n.*--resume run"):
        retro_dqn.train(steps=1000, settings=QUICK, run_dir=RUN, callbacks=[saboteur])
    lost = journal("worker_lost")
    assert len(lost) == MOST_RESTARTS + 1 and saved_state()["progress"]["steps"] == lost[-1]["step"]
    assert workers_of() == saboteur.strangers


def test_atari_workers_are_recycled_before_their_leak_matters(monkeypatch):
    monkeypatch.setattr("retro_dqn.envs.vector.vector_env.EPISODES_PER_LEAKING_ENV", 3)
    seen = set()

    class Census(retro_dqn.Callback):
        def on_steps(self, progress, look):
            seen.update(workers_of())

    strangers = workers_of()
    settings = QUICK | SCREEN | {"env.workers": 1, "env.max_steps": 10}
    retro_dqn.train("Pong-Atari2600", steps=55, settings=settings, callbacks=[Census()])
    assert len(seen - strangers) == 3  # for episodes 1 to 2, 3 to 4, and 5 to 6


def test_a_full_disk_gets_one_message_and_keeps_the_last_checkpoint(quick_run):
    shutil.copytree(quick_run.run_dir, RUN)
    before = {path: path.read_bytes() for path in checkpoints()}
    room = max(map(len, before.values())) + 1_000
    result = finish(Forked("train", "--resume", RUN, "--steps", 700, largest_file=room))
    assert result.status == 1 and result.err.count("\n") == 1 and "Free some space" in result.err
    assert {path: path.read_bytes() for path in (RUN / "checkpoints").iterdir()} == before


def test_a_read_only_folder_gets_one_message(quick_run):
    shutil.copytree(quick_run.run_dir, RUN)
    as_a_user = ["setpriv", "--bounding-set=-dac_override"] if os.getuid() == 0 else []
    subprocess.run(["chmod", "-R", "a-w", RUN], check=True)
    command = [*as_a_user, *COMMAND, "train", "--resume", RUN, "--steps", "700"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    subprocess.run(["chmod", "-R", "u+w", RUN], check=True)
    assert done.returncode == 1 and done.stderr.count("\n") == 1
    assert "Make it writable" in done.stderr and saved_state()["progress"]["steps"] == 601


@pytest.mark.usefixtures("brief_scoring")
def test_a_loss_that_becomes_infinite_replaces_nothing(cli):
    huge = {"reward.clip": None, "reward.scale": 1e25, "warmup_steps": 500}
    settings = QUICK | huge | {"network.value": "scalar", "agent.loss": "squared"}
    retro_dqn.train(steps=500, seed=0, settings=settings, run_dir="good")
    result = cli("train", "--resume", shutil.copytree("good", RUN), "--steps", 900)
    assert result.status == 1 and "The loss became" in result.err and "reward.clip" in result.err
    assert saved_state()["progress"]["steps"] == 500 and same_weights("good", RUN)


@pytest.mark.parametrize(
    ("reward", "words"), [("0/0", "nan"), ("1/0", "inf"), ("1e35", "too large")]
)
def test_a_reward_that_is_no_usable_number_is_named(cli, reward, words):
    script = f"function pay() if scenario.frame > 50 then return {reward} end return 0 end"
    scenario = {"reward": {"script": "lua:pay"}, "scripts": ["s.lua"]}
    game = game_copy(Path("game"), {"scenario.json": scenario, "s.lua": script})
    result = cli("train", "--game", game, "--steps", 99, *QUICK_SETS, "--run-dir", RUN)
    assert result.status == 1 and words in result.err
    assert ("s.lua" if "/" in reward else "scenario.json") in result.err
    assert saved_state()["progress"]["steps"] > 0


@pytest.mark.parametrize(
    ("groups", "file"),
    [("0::/pod/job", "pod/memory.max"), ("4:memory:/job", "memory/job/memory.limit_in_bytes")],
)
@pytest.mark.usefixtures("brief_scoring")
def test_a_replay_beyond_the_containers_memory_is_refused_with_a_size_that_fits(
    cli, monkeypatch, groups, file
):
    limits = {"groups": groups, file: str(1 << 30), "pod/job/memory.max": "max"}
    cgroup = write_files(Path("cgroup"), limits)
    monkeypatch.setattr(machine, "_CGROUP", cgroup)
    monkeypatch.setattr(machine, "_OUR_GROUPS", cgroup / "groups")
    command = ("train", "--steps", 10, *QUICK_SETS, "--set")
    refused = cli(*command, "replay.capacity_steps=500000")
    assert refused.status == 1 and not Path("runs").exists()
    assert cli(*command, refused.err.split("--set ")[-1].strip(".\n")).status == 0


def test_greedy_play_that_never_ends_is_capped_and_says_so(cli):
    scenario = {"reward": {"variables": {"boss": {"penalty": -1}}}}
    game = game_copy(Path("game"), {"scenario.json": scenario})
    sets = *QUICK_SETS, "--set", "env.max_steps=1100", "--set", "evaluation.episodes=1"
    sets += "--set", "env.no_progress_steps=null"
    result = cli("train", "--game", game, "--steps", 2, *sets, "--json")
    assert result.json["best_evaluation"]["endings"] == {"step_cap": 1}
    assert "1 cut off at the cap of 1,100 steps" in result.err
