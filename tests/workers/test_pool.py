import os
import signal
import time

import pytest

from retro_dqn.errors import EnvFailure, UserError
from retro_dqn.workers.pool import Job, WorkerPool, run_in_worker
from retro_dqn.workers.process import WorkerLost


def note(seen, value):
    seen.append(value)
    return [*seen]


def end_once(_, mark, how, value):
    if not mark.exists():
        mark.touch()
        os.kill(os.getpid(), how)
    return value


def abort(_):
    os.abort()


def hang(_):
    time.sleep(60)


def refuse(_):
    raise UserError("no")


def test_results_keep_their_order_and_a_job_can_name_its_worker():
    with WorkerPool(2, list) as pool:
        found = pool.results(Job(note, (n,), 60, worker=n % 2) for n in range(5))
    assert found == [[0], [1], [0, 2], [1, 3], [0, 2, 4]]


def test_a_worker_is_replaced_after_its_share_of_jobs():
    with WorkerPool(1, list, jobs_per_worker=2) as pool:
        assert pool.results(Job(note, (n,), 60) for n in range(3)) == [[0], [0, 1], [2]]


@pytest.mark.parametrize(
    ("how", "retries_crashes"), [(signal.SIGKILL, False), (signal.SIGSEGV, True)]
)
def test_a_job_whose_worker_was_lost_runs_again(tmp_path, how, retries_crashes):
    with WorkerPool(2, list, retries_crashes=retries_crashes) as pool:
        jobs = [Job(end_once, (tmp_path / "mark", how, n), 60) for n in range(3)]
        assert pool.results(jobs) == [0, 1, 2]


@pytest.mark.parametrize(("function", "words"), [(abort, "signal 6"), (hang, "no answer")])
def test_a_crash_or_a_hang_costs_only_its_own_job(function, words):
    with WorkerPool(1, list) as pool:
        bad, good = pool.submit(Job(function, (), 1)), pool.submit(Job(note, (7,), 60))
        assert pool.result(good) == [7]
        with pytest.raises(WorkerLost, match=words):
            pool.result(bad)


def test_a_job_that_always_crashes_is_given_up():
    with (
        WorkerPool(1, list, retries_crashes=True) as pool,
        pytest.raises(EnvFailure, match="5 times"),
    ):
        pool.results([Job(abort, (), 60)])


def test_an_error_reaches_the_caller():
    with pytest.raises(UserError, match="no"):
        run_in_worker(list, (), refuse, seconds=60)
