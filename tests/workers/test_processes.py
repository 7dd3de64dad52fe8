import gc
import os
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest

from retro_dqn.workers.process import WorkerLost, WorkerProcess
from tests.support import ROOT, in_worker, is_gone, wait_for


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
    with WorkerProcess(Rogue) as worker, pytest.raises(WorkerLost, match=words):
        worker.call(method, seconds=0.5 if method == "hang" else 60)
    assert is_gone(worker.pid)


def test_an_answer_left_unread_does_not_shift_later_ones():
    with WorkerProcess(Rogue) as worker:
        worker.send("echo", "interrupted")
        assert worker.call("echo", "next") == "next"


def test_a_worker_outlives_the_thread_that_made_it():
    made = []
    thread = threading.Thread(target=lambda: made.append(WorkerProcess(Rogue)))
    thread.start()
    thread.join()
    with made[0] as worker:
        assert worker.call("echo", 1) == 1


def test_a_worker_imports_nothing_from_the_working_folder(tmp_path):
    (tmp_path / "socket.py").write_text("raise SystemExit(3)")
    with WorkerProcess(Rogue) as worker:
        assert worker.call("echo", 1) == 1


def test_even_a_hung_worker_dies_with_its_parent():
    script = (
        f"from retro_dqn.workers.process import WorkerProcess; from {__name__} import Rogue;"
        "worker = WorkerProcess(Rogue); print(worker.pid, flush=True); worker.call('hang')"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT, text=True, **pipes) as parent:
        pid = int(parent.stdout.readline())
        assert parent.stderr.readline() == "hanging\n"
        time.sleep(0.1)
        psutil.Process(pid).parent().kill()  # the fork server, which would end it too
        parent.kill()
    wait_for(lambda: is_gone(pid), seconds=10)


def has_imported(name):
    return name in sys.modules


def test_a_worker_starts_with_the_emulators_modules_and_without_torch():
    with WorkerProcess(dict) as worker:
        assert "_retro" in " ".join(m.path for m in psutil.Process(worker.pid).memory_maps())
    assert not in_worker(has_imported, "torch")


def test_a_worker_starts_in_the_folder_that_its_parent_is_now_in(tmp_path, monkeypatch):
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        assert in_worker(os.getcwd) == str(tmp_path / name)


def test_workers_outlive_a_killed_fork_server_and_a_new_one_takes_over(monkeypatch):
    # A dead server's orphans end with its last worker, so no other test's may be among them.
    monkeypatch.setattr("retro_dqn.workers.fork_server._server", None)
    with WorkerProcess(Rogue) as orphan:
        assert orphan.call("echo", 1) == 1
        fork_server = psutil.Process(orphan.pid).parent()
        fork_server.kill()
        wait_for(lambda: is_gone(fork_server.pid))
        with WorkerProcess(Rogue) as worker:
            assert (orphan.call("echo", 2), worker.call("echo", 3)) == (2, 3)
        with pytest.raises(WorkerLost, match="no answer"):
            orphan.call("hang", seconds=0.3)
    wait_for(lambda: is_gone(orphan.pid), seconds=10)


def test_ended_workers_leave_no_file_open():
    def open_files():
        with WorkerProcess(Rogue) as worker:
            worker.call("echo", 1)
            process = psutil.Process(worker.pid)
            fork_server = process.parent()
            held_by_worker = process.num_fds()
        with WorkerProcess(Rogue) as barrier:
            assert barrier.pid
            return psutil.Process().num_fds(), fork_server.num_fds(), held_by_worker

    gc.collect()
    assert open_files() == open_files()


def test_a_default_runs_workers_fit_256_open_files_and_more_raise_the_limit_or_are_refused():
    script = """
import resource
from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.errors import UserError
from retro_dqn.setup.request import Request
from retro_dqn.setup.resolve import resolve

resource.setrlimit(resource.RLIMIT_NOFILE, (64, 220))
spec = resolve(Request())[1]
with VectorEnv(spec, 64, 2) as training, VectorEnv(spec, 16) as evaluation:
    print(len(training.start(0).started + evaluation.start(0).started))
    try:
        VectorEnv(spec, 64)
    except UserError as error:
        print(error)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.startswith("80\nenv.workers: 64"), done.stderr
