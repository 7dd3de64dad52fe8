"""The back end that gives each env a worker process.

Actions and results cross in shared rows. One byte wakes a whole batch, and one read collects all
of its answers, so a step costs the owner three system calls however many workers take it.
"""

import math
import mmap
import os
import random
import select
import socket
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import Any

import numpy as np
import psutil

from retro_dqn.envs.env import Env
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.spec import Spec
from retro_dqn.envs.vector.backend import Backend
from retro_dqn.envs.vector.rows import RowEnv, row_dtype
from retro_dqn.envs.vector.shared_files import nameless_file, read_spec, write_spec
from retro_dqn.errors import UserError
from retro_dqn.system.machine import allow_open_files, usable_cores
from retro_dqn.workers.fork_server import OPEN_FILES
from retro_dqn.workers.process import WorkerLost, WorkerProcess, limit_waits

HANG_SECONDS = 30.0
_CHECK_SECONDS = 0.1
_FILES_PER_WORKER, _SPARE_FILES = 2, 24
_WEIGHT_PER_NICE = 1.25  # in Linux's scheduler
_ANSWER = np.dtype(np.uint16)  # an env's number plus 1


def _map_rows(spec: Spec, fd: int) -> np.ndarray:
    return np.frombuffer(mmap.mmap(fd, 0), row_dtype(spec))


class _Worker(RowEnv):
    """The part that runs in the worker process."""

    def __init__(
        self,
        index: int,
        gate: int,
        nice: int,
        spec_fd: int,
        rows_fd: int,
        answers_fd: int,
        *gates: int,
    ) -> None:
        spec = read_spec(spec_fd)
        super().__init__(Env(spec), _map_rows(spec, rows_fd), index)
        self._answers_fd, self._answer = answers_fd, np.array(index + 1, _ANSWER).tobytes()
        self._gates, self._gate = gates, gate
        os.nice(nice)
        # A batch process does not push the learner off its core on waking.
        with suppress(AttributeError, OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))

    def reset(self, start: Start) -> None:
        """Users' envs and wrappers draw from the global generators, which forks would share."""
        if start.seed is not None:
            random.seed(start.seed)
            np.random.seed(start.seed % 2**32)
        super().reset(start)

    def work_until_readable(self, fd: int) -> None:
        polls = [select.poll() for _ in self._gates]
        for poll, gate in zip(polls, self._gates, strict=True):
            poll.register(fd, select.POLLIN)
            poll.register(gate, select.POLLIN)
        while fd not in dict(polls[self._gate].poll()):
            try:
                if self._row["steps"]:
                    self.step()
            except Exception as error:
                self._failure, self._row["failed"] = error, True
            self._gate ^= 1
            os.write(self._answers_fd, self._answer)

    def raise_failure(self) -> None:
        self._row["failed"] = False
        raise self._failure


class _Batch:
    """Workers step when a gate is readable, and do not read it, so one byte wakes them all.

    Two gates alternate, or a quick worker would pass twice before the owner closes one.
    """

    def __init__(self, envs: range, opened: ExitStack) -> None:
        pairs = [[*map(opened.enter_context, socket.socketpair())] for _ in range(3)]
        (self._answers, _), *self._gates = pairs
        self.worker_fds = [theirs.fileno() for _, theirs in pairs]
        pairs[0][1].setblocking(True)
        limit_waits(self._answers, _CHECK_SECONDS)
        self.envs, self.gate = envs, 0
        self._answered = np.zeros(len(envs), _ANSWER)

    def open_gate(self) -> None:
        self._answered[:] = 0
        self._gates[self.gate][0].send(b"s")

    def collect(self, count: int) -> int:
        """Wait briefly for this many answers in all, and return how many are still missing."""
        # Counted in the buffer itself, so that Ctrl-C during the read loses none.
        have = np.count_nonzero(self._answered)
        if have < count:
            with suppress(BlockingIOError):
                self._answers.recv_into(self._answered[have:count].data, 0, socket.MSG_WAITALL)
        return max(count - int(np.count_nonzero(self._answered)), 0)

    def unanswered(self) -> set[int]:
        return set(self.envs) - {answer - 1 for answer in self._answered.tolist()}

    def close_gate(self) -> None:
        self._gates[self.gate][1].recv(1)
        self.gate ^= 1


def _require_open_files(workers: int) -> None:
    left = allow_open_files(OPEN_FILES) - psutil.Process().num_fds() - _SPARE_FILES
    if workers * _FILES_PER_WORKER > left:
        raise UserError(
            f"env.workers: {workers} emulators need more open files than are allowed. Raise "
            f"'ulimit -n', or give --set env.workers={max(left // 3, 1):.0f}."
        )


class SubprocessBackend(Backend):
    def __init__(self, spec: Spec, batches: Sequence[range]) -> None:
        count = batches[-1].stop
        _require_open_files(count)
        # Together they weigh as one process for each core. At equal weight they crowded the
        # learner out and then waited for it, and 2 cores stood idle for 12 to 16% of a run.
        self._nice = max(round(math.log(count / usable_cores(), _WEIGHT_PER_NICE)), 0)
        with ExitStack() as opened:
            self._files = [opened.enter_context(nameless_file()) for _ in range(2)]
            write_spec(spec, self._files[0])
            self._files[1].truncate(count * row_dtype(spec).itemsize)
            self.rows = _map_rows(spec, self._files[1].fileno())
            self._batch_of = [b for envs in batches for b in [_Batch(envs, opened)] * len(envs)]
            self.workers = [self._new_worker(env) for env in range(count)]
            self._opened = opened.pop_all()

    def _new_worker(self, env: int) -> WorkerProcess:
        batch = self._batch_of[env]
        fds = [*(file.fileno() for file in self._files), *batch.worker_fds]
        return WorkerProcess(_Worker, env, batch.gate, self._nice, fds=fds)

    def _batch_to_wake(self, envs: Sequence[int]) -> _Batch | None:
        """None for a few, as when an evaluation's last episodes end: the rest may sleep."""
        batch = self._batch_of[envs[0]] if envs else None
        return batch if batch and 2 * len(envs) > len(batch.envs) else None

    def send(self, envs: Sequence[int]) -> None:
        if batch := self._batch_to_wake(envs):
            self.rows["steps"][batch.envs.start : batch.envs.stop] = False
            self.rows["steps"][envs] = True
            return batch.open_gate()
        super().send(envs)

    def wait(self, envs: Sequence[int]) -> dict[int, WorkerLost]:
        if not (batch := self._batch_to_wake(envs)):
            return super().wait(envs)
        lost: dict[int, WorkerLost] = {}
        expected, waited = len(batch.envs), 0.0
        while batch.collect(expected):
            waited += _CHECK_SECONDS  # not the clock, which runs on while a laptop sleeps
            for env in batch.unanswered() - lost.keys():
                worker = self.workers[env]
                if worker.connection.poll():
                    lost[env] = worker.died()
                elif waited >= HANG_SECONDS:
                    lost[env] = worker.hung(HANG_SECONDS)
            if lost:
                batch.collect(len(batch.envs))  # one may have answered just before it ended
                expected = len(batch.envs) - len(batch.unanswered() & lost.keys())
        batch.close_gate()
        for row in np.flatnonzero(self.rows["failed"][batch.envs.start : batch.envs.stop]):
            self.workers[batch.envs[row]].call("raise_failure")
        return lost

    def submit(self, env: int, method: str, *args: Any) -> None:
        self.workers[env].send(method, *args)

    def result(self, env: int) -> Any:
        return self.workers[env].receive(HANG_SECONDS)

    def replace(self, env: int) -> None:
        self.workers[env].close()
        self.workers[env] = self._new_worker(env)

    def close(self) -> None:
        for worker in self.workers:
            worker.close()
        self._opened.close()
