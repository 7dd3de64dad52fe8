"""The command in a process of its own, forked from a server that has imported torch once."""

import multiprocessing
import os
import resource
import signal
import sys
import tempfile
from pathlib import Path

from retro_dqn.cli.main import main
from retro_dqn.tools import training
from retro_dqn.training import saver

_SERVER = multiprocessing.get_context("forkserver")
_SERVER.set_forkserver_preload(["pytest", "retro_dqn.cli.main", "retro_dqn.training.trainer"])


def _run(arguments, environment, streams, largest_file, reports):
    os.setsid()
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may run under nohup
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.environ.clear()
    os.environ.update(environment)
    for number, path in enumerate(streams, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NOCTTY), number)
    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    saver._LARGEST_SHARE_OF_TIME = 0.5  # so that no test waits seconds for a checkpoint
    if not reports:
        training._with_report = lambda result, *_: result
    sys.argv[1:] = arguments
    main()


class Forked:
    """With what the tests use of Popen. It leads its own process group."""

    def __init__(self, *arguments, largest_file=None, terminal=None, reports=False):
        folder = tempfile.mkdtemp(prefix=".streams-", dir=Path.cwd())
        self._streams = [Path(folder, name) for name in ("out", "err")]
        streams = [terminal] * 2 if terminal else self._streams
        settings = [*map(str, arguments)], dict(os.environ), streams, largest_file, reports
        self._process = _SERVER.Process(target=_run, args=settings)
        self._process.start()
        self.pid, self.kill = self._process.pid, self._process.kill

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def send_signal(self, number):
        os.kill(self.pid, number)

    def communicate(self, timeout):
        self._process.join(timeout)
        assert self.returncode is not None, "it never ended"
        return [path.read_text() for path in self._streams]

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()
        self._process.join()
