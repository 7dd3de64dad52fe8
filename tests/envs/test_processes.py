import gc
import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import psutil
import pytest

from retro_dqn.envs.child import Child, ChildLost
from retro_dqn.envs.game import Game
from retro_dqn.envs.pool import EmulatorPool
from tests.support import ROOT, in_child, is_gone, spec_of, wait_for


class Rogue:
    def crash(self):
        os.kill(os.getpid(), signal.SIGSEGV)

    def hang(self):
        print("hanging", flush=True)
        sum(range(10**15))  # in C, where no Python signal handler or thread can run

    def echo(self, value):
        return value


@pytest.mark.parametrize(("method", "words"), [("crash", "signal 11"), ("hang", "no answer")])
def test_a_crash_or_hang_is_a_message_and_leaves_no_process(method, words):
    with Child(Rogue) as child, pytest.raises(ChildLost, match=words):
        child.call(method, seconds=2)
    assert is_gone(child.pid)


def test_an_answer_left_unread_does_not_shift_later_ones():
    with Child(Rogue) as child:
        child.send("echo", "interrupted")
        assert child.call("echo", "next") == "next"


def test_a_child_outlives_the_thread_that_made_it():
    made = []
    thread = threading.Thread(target=lambda: made.append(Child(Rogue)))
    thread.start()
    thread.join()
    with made[0] as child:
        assert child.call("echo", 1) == 1


def test_a_child_imports_nothing_from_the_working_folder(tmp_path):
    (tmp_path / "socket.py").write_text("raise SystemExit(3)")
    with Child(Rogue) as child:
        assert child.call("echo", 1) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere SIGIO is ignored by default")
def test_even_a_hung_child_dies_with_its_parent():
    script = (
        f"from retro_dqn.envs.child import Child; from {__name__} import Rogue;"
        "child = Child(Rogue); print(child.pid, flush=True); child.call('hang')"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT, text=True, **pipes) as parent:
        pid = int(parent.stdout.readline())
        assert parent.stderr.readline() == "hanging\n"
        time.sleep(0.1)
        parent.kill()
    wait_for(lambda: is_gone(pid), seconds=10)


def three_steps_then_reset(spec, seed):
    game = Game(spec)
    game.reset(seed)
    return [game.step(4)[0] for _ in range(3)][-1], game.reset()


def test_workers_keep_an_episodes_final_frame_beside_the_next_ones_first():
    spec = spec_of(settings={"env.max_steps": 3})
    with EmulatorPool(spec, 2) as pool:
        for worker in range(2):
            pool.reset(worker, seed=worker)
        for _ in range(3):
            for worker in range(2):
                pool.send(worker, 4, restart=True)
            steps = [pool.receive(worker) for worker in range(2)]
        for worker in range(2):
            final, first = in_child(three_steps_then_reset, spec, worker)
            assert steps[worker].truncated and not np.array_equal(final, first)
            assert np.array_equal(pool.frames[worker], final)
            assert np.array_equal(pool.first_frames[worker], first)
    assert all(map(is_gone, pool.pids))


def has_imported(name):
    return name in sys.modules


def test_a_child_starts_with_the_emulators_modules_and_without_torch():
    with Child(dict) as child:
        assert "_retro" in " ".join(m.path for m in psutil.Process(child.pid).memory_maps())
    assert not in_child(has_imported, "torch")


def test_a_child_starts_in_the_folder_that_its_parent_is_now_in(tmp_path, monkeypatch):
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        assert in_child(os.getcwd) == str(tmp_path / name)


def test_children_outlive_a_killed_nursery_and_a_new_one_takes_over():
    with Child(Rogue) as orphan:
        assert orphan.call("echo", 1) == 1
        nursery = psutil.Process(orphan.pid).parent()
        nursery.kill()
        wait_for(lambda: is_gone(nursery.pid))
        with Child(Rogue) as child:
            assert (orphan.call("echo", 2), child.call("echo", 3)) == (2, 3)
        with pytest.raises(ChildLost, match="no answer"):
            orphan.call("hang", seconds=1)
    wait_for(lambda: is_gone(orphan.pid), seconds=10)


def test_ended_children_leave_no_file_open():
    def open_files():
        with Child(Rogue) as child:
            child.call("echo", 1)
            process = psutil.Process(child.pid)
            nursery = process.parent()
            held_by_child = process.num_fds()
        with Child(Rogue) as barrier:
            assert barrier.pid
            return psutil.Process().num_fds(), nursery.num_fds(), held_by_child

    gc.collect()
    assert open_files() == open_files()
