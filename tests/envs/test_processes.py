import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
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


def test_children_with_large_arguments_start_side_by_side(tmp_path, monkeypatch):
    """A state overfills the socket, so its sender waits for the child that reads it."""
    (tmp_path / "meeting.py").write_text(
        "import os, pathlib, time\n"
        "pathlib.Path(f'{os.getpid()}.here').touch()\n"
        "deadline = time.monotonic() + 20\n"
        "def present(): return len(list(pathlib.Path().glob('*.here')))\n"
        f"while os.getpid() != {os.getpid()} and present() < 3 and time.monotonic() < deadline:\n"
        "    time.sleep(0.01)\n"
        "MET = present()\n"
        "class Guest:\n"
        "    def __init__(self, luggage): pass\n"
        "    def met(self): return MET\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    guest, luggage = __import__("meeting").Guest, bytes(1 << 20)
    with Child(guest, luggage) as first, Child(guest, luggage) as second:
        first.begin_building()
        second.begin_building()
        assert [first.call("met"), second.call("met")] == [3, 3]
