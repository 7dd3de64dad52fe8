"""What the tests do with a real Ray, inside their own network. Each scene prints what it saw."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from retro_dqn.sweeps.cluster.connection import private_settings
from tests.support import finish, start, wait_for, workers_of

HEAD = "127.0.0.2:6379"


def attempts_to_leave():
    """The kernel counts each connection and datagram for which it has no route."""
    names, counts = Path("/proc/net/snmp").read_text().splitlines()[:2]
    return int(dict(zip(names.split(), counts.split(), strict=True))["OutNoRoutes"])


def read_until(process, words):
    lines = []
    for line in process.stderr:
        lines.append(line)
        if words in line:
            return "".join(lines)
    raise AssertionError(f"It never said '{words}':\n{''.join(lines)}")


def running():
    return [p for p in psutil.process_iter() if p.status() != psutil.STATUS_ZOMBIE]


def crawl(process, until):
    """Let it run only in short bursts, so that a small trial cannot finish too soon."""
    while not (result := until()):
        process.suspend()
        time.sleep(0.2)
        process.resume()
        time.sleep(0.02)
    return result


def one_machine():
    before = set(running())
    sweep = start("sweep", "mine.yaml", "--json", start_new_session=True)
    said = read_until(sweep, "Started")
    trial = trial_on(psutil.Process(sweep.pid))
    wait_for(lambda: any(Path().glob("runs/*/episodes.csv")) and workers_of(trial.pid))
    crawl(trial, lambda: any(Path().glob("runs/*/trial.json")))  # ASHA's first rung
    emulators = workers_of(trial.pid)
    for emulator in emulators:
        emulator.suspend()
    sockets = psutil.net_connections("inet")
    os.killpg(sweep.pid, signal.SIGINT)
    wait_for(lambda: ".stop" in str(trial.cmdline()))
    for emulator in emulators:
        emulator.resume()
    interrupted = finish(sweep)
    saved = [int(path.stem) for path in Path().glob("runs/*/checkpoints/*.zip")]
    sweep = start("sweep", "mine.yaml", "--json")
    said_later = read_until(sweep, "doomed.yaml")
    trial_on(psutil.Process(sweep.pid)).kill()
    continued = finish(sweep)
    wait_for(lambda: set(running()) <= before, 20)
    killed = start("sweep", "mine.yaml", "--runs", "killed", "--json")
    read_until(killed, "Started")
    killed.kill()
    killed.wait()
    deadline = time.monotonic() + 10
    while set(running()) - before and time.monotonic() < deadline:
        time.sleep(0.1)
    return {
        "left_by_a_kill": [" ".join(p.cmdline()) for p in set(running()) - before],
        "addresses": sorted({end.ip for s in sockets for end in (s.laddr, s.raddr) if end}),
        "listening": [s.laddr.port for s in sockets if s.status == psutil.CONN_LISTEN],
        "attempts_to_leave": attempts_to_leave(),
        "interrupted": [interrupted.status, interrupted.out, said + interrupted.err],
        "saved": saved,
        "continued": [continued.status, continued.out, said_later + continued.err],
    }


def start_node(*options):
    """It cannot see the user's folder, which holds the game and ./runs."""
    hiding = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && cd / && exec "$@"']
    ray = [sys.executable, "-m", "ray.scripts.scripts", "start", "--block", "--num-cpus=1"]
    command = [*hiding, Path.cwd(), *ray, "--object-store-memory=100000000", *options]
    node = psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    said = ""
    while "--block" not in said:
        line = node.stdout.readline()
        assert line, said
        said += line
    return node


def trial_on(node):
    """Ray writes the method that a worker runs into its title."""
    return wait_for(lambda: [p for p in node.children(True) if ".train" in str(p.cmdline())])[0]


def as_another_release():
    """The environment of a command whose retro-dqn calls itself 99."""
    record = Path("release/retro_dqn-99.dist-info/METADATA").resolve()
    record.parent.mkdir(parents=True)
    record.write_text("Name: retro-dqn\nVersion: 99\n")
    return os.environ | {"PYTHONPATH": f"{record.parent.parent}:{os.environ['PYTHONPATH']}"}


def two_nodes():
    os.environ.update(
        private_settings(Path(tempfile.mkdtemp())),
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="1",
        RAY_USAGE_STATS_REPORT_URL="",  # `ray start` would report that it does not report
        RAY_health_check_initial_delay_ms="0",
        RAY_health_check_period_ms="500",
        PYTHONUNBUFFERED="1",
    )
    head = start_node("--head", "--include-dashboard=false", "--node-ip-address=127.0.0.2")
    command = "sweep", "mine.yaml", "--address", HEAD, "--json"
    newer = start(*command, "--runs", "newer", env=as_another_release())
    refused, mismatched = finish(start(*command)), finish(newer)

    sweep = start(*command, "--storage", "../storage")
    said = read_until(sweep, "Started")
    first = trial_on(head)
    first.suspend()  # so that the second trial must wait for the second node
    joined = start_node(f"--address={HEAD}", "--node-ip-address=127.0.0.3")
    said += read_until(sweep, "Started")
    first.resume()

    def saved_step():
        paths = Path("../storage").glob("*-seed2/checkpoints/*.zip")
        return max((int(path.stem) for path in paths), default=0)

    second = trial_on(joined)
    wait_for(
        lambda: any(
            "checkpoint" in path.read_text()
            for path in Path("../storage").glob("*-seed2/journal.jsonl")
        )
    )
    step = crawl(second, saved_step)  # checkpoints go by the clock
    for process in [joined, *joined.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    ended = finish(sweep)
    return {
        "refused": [refused.status, refused.out, refused.err],
        "mismatched": [mismatched.status, mismatched.out, mismatched.err],
        "killed_after_step": step,
        "ended": [ended.status, ended.out, said + ended.err],
    }


if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex() if psutil.net_if_stats()[name].isup] == ["lo"]
    print(json.dumps(globals()[sys.argv[1]]()))
