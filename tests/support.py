"""Real files and processes for the tests to work on."""

import gzip
import io
import json
import os
import pickle
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import cloudpickle
import numpy as np
import psutil

from retro_dqn.config.layers import dotted_layer, file_layer, merge_layers
from retro_dqn.envs.vector.rows import RESULT
from retro_dqn.records.steps import Steps
from retro_dqn.setup.request import Request
from retro_dqn.setup.resolve import resolve
from retro_dqn.system import locations
from retro_dqn.workers.process import WorkerProcess

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "tests" / "fixtures"
GAME = locations.DEFAULT_GAME
WARDEN = locations.INTEGRATIONS / GAME
THEIR_GAMES = locations.stable_retro_folder() / "data" / "stable"
AIRSTRIKER = THEIR_GAMES / "Airstriker-Genesis-v0"
COMMAND = [sys.executable, "-m", "retro_dqn"]
BOSS_ADDRESS, HERO_ADDRESS = 0x02001514, 0x02001068
BOSS_HEALTH, HERO_HEALTH = 320, 100
WEAK_BOSS = 64
AT_START = {"boss": BOSS_HEALTH, "hero": HERO_HEALTH}
ARIA_TITLE = b"CASTLEVANIA2A2CE"

# A run that is over in seconds, and still updates and evaluates.
QUICK = {
    "warmup_steps": 100,
    "env.workers": 2,
    "env.max_steps": 40,
    "env.rewind_share": 0,  # so that every step is in a logged episode
    "reward.life_loss_delay": 0,
    "reward.clip": 1,  # measuring a scale would take as long as the run
    "evaluation.episodes": 2,
    "replay.capacity_steps": 2000,
    "network.hidden": [16],  # the default's weights take longer to save than the run takes
}
QUICK_SETS = [part for key, value in QUICK.items() for part in ("--set", f"{key}={value}")]
# For a command that only loads a game: each "auto" would play it for a second.
NO_AUTO = ["--set", "reward.clip=1", "--set", "reward.life_loss_delay=0"]
UNMEASURED = {"reward.clip": 1, "reward.life_loss_delay": 0}
# With these, nothing needs the player's position, and a search for that takes a second or more.
SCREEN = {"env.view": "screen", "env.frontier_tries": 0}
SCREEN_SET = ["--set", "env.view=screen", "--set", "env.frontier_tries=0"]


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def write_files(folder, files):
    """Bytes and text go as they are, None removes a file, and anything else becomes JSON."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink()
        elif isinstance(content, bytes):
            path.write_bytes(content)
        else:
            path.write_text(content if isinstance(content, str) else json.dumps(content))
    return folder


def game_copy(folder, files=None, source=WARDEN):
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("source"))
    return write_files(Path(folder), files or {})


def without_packages(*packages, path=()):
    """An environment in whose processes these cannot be imported."""
    blocker = f"import sys\nsys.modules.update(dict.fromkeys({packages}))"
    folder = write_files(Path("blocker").absolute(), {"sitecustomize.py": blocker})
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [folder, *path]))}


def warden_state():
    return gzip.decompress((WARDEN / "Fight.state").read_bytes())


def state_with_boss_health(health):
    state = bytearray(warden_state())
    offset = 0x21000 + BOSS_ADDRESS - 0x02000000
    state[offset : offset + 2] = health.to_bytes(2, "little")
    return gzip.compress(state)


def layers_of(settings):
    return [dotted_layer("test", key, value) for key, value in (settings or {}).items()]


def config_with(settings, preset="cpu"):
    return merge_layers([file_layer(preset), *layers_of(settings)])


def spec_of(game=GAME, settings=None, **files):
    return resolve(Request(game and str(game), **files, layers=layers_of(settings)))[1]


def observe(agent, actions, outcomes, frames):
    """One step of each of the first envs. An outcome is (reward, terminated, life lost)."""
    results = np.zeros(len(actions), RESULT)
    results[["learning_reward", "terminated", "life_lost"]] = outcomes
    envs = np.arange(len(actions))
    agent.observe(Steps(envs, np.array(actions), results, np.array(frames), {}, [], ()))


def begin_episode(agent, frame, env=0):
    none = np.zeros(0, int)
    agent.observe(Steps(none, none, np.zeros(0, RESULT), frame[None][:0], {}, [env], [frame]))


def replay_frames(replay):
    return b"".join(replay.state_dict()["frames"])


def as_loaded(replay):
    """Its state as a checkpoint gives it back."""
    return replay.state_dict() | {"frames": io.BytesIO(replay_frames(replay))}


class _Caller:
    def run(self, call):
        function, args = pickle.loads(call)
        return function(*args)


def _pickled_whole(function, args):
    """With a test's own functions as code. Its module can take a second to import."""
    if not function.__module__.rpartition(".")[2].startswith("test_"):
        return cloudpickle.dumps((function, args))
    cloudpickle.register_pickle_by_value(module := sys.modules[function.__module__])
    try:
        return cloudpickle.dumps((function, args))
    finally:
        cloudpickle.unregister_pickle_by_value(module)


def in_worker(function, *args):
    """A process holds one emulator, so a test that needs its own makes it in a child."""
    with WorkerProcess(_Caller) as child:
        return child.call("run", _pickled_whole(function, args), seconds=300)


def start(*args, **options):
    return subprocess.Popen(
        [*COMMAND, *map(str, args)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def finish(process):
    try:
        out, err = process.communicate(timeout=120)
    finally:
        process.kill()
    assert "Traceback" not in err, err
    return Result(process.returncode, out, err)


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


def workers_of(pid=None):
    """They are the fork server's children."""
    owner = psutil.Process(pid)
    return set(owner.children(recursive=True)) - set(owner.children())


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def mutations(data, rng, count, within=None):
    """Copies of a file, cut short or with a few bytes changed."""
    for _ in range(count):
        changed = bytearray(data[: rng.randrange(len(data))] if rng.random() < 0.3 else data)
        for _ in range(rng.randint(1, 4) if len(changed) == len(data) else 0):
            span = within if within and rng.random() < 0.7 else len(data)
            place = rng.randrange(min(span, len(data)))
            changed[-1 - place if rng.random() < 0.5 else place] = rng.randrange(256)
        yield bytes(changed)
