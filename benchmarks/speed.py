"""The cost of all that is not the emulator, beside that of a release, taking turns in one run."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.ceilings import emulators_alone
from benchmarks.common import GAMES, HOMEBREW, Result, spec_of
from retro_dqn.experiments.cache import CACHE_VARIABLE
from retro_dqn.integration.folders import SEARCH_VARIABLE

RELEASE = "c68b90d"
_ROOT = Path(__file__).resolve().parent.parent
_TRAINED_STEPS = 6_000  # short, so that the machine changes little between two turns
_STEPS_WITHOUT_UPDATES = 16_000
_EPISODE_STEPS = 200
_NO_UPDATES = {"env.workers": 64, "warmup_steps": 90_000, "agent.epsilon": 0.01}


def _games() -> list[str]:
    names = ["ninja", "astro", "airstriker", "pong"]
    return [name for name in names if name not in HOMEBREW or os.environ.get(SEARCH_VARIABLE)]


class _Trees:
    """The release's source and today's, each with an empty cache."""

    def __init__(self, folder: Path) -> None:
        self._folder, self.sources = folder, {RELEASE: folder / RELEASE, "now": _ROOT}
        (folder / RELEASE).mkdir()
        archive = subprocess.check_output(["git", "-C", _ROOT, "archive", RELEASE])
        subprocess.run(["tar", "-x", "-C", folder / RELEASE], input=archive, check=True)

    def new_run(self) -> Path:
        return self._folder / uuid.uuid4().hex

    def python(self, tree: str, *arguments: object) -> tuple[float, str]:
        """Its seconds, from outside the process, and its last line."""
        env = {"PYTHONPATH": str(self.sources[tree]), CACHE_VARIABLE: str(self._folder / "cache")}
        began = time.monotonic()
        output = subprocess.check_output(
            [sys.executable, *map(str, arguments)], cwd=self._folder, env=os.environ | env
        )
        return time.monotonic() - began, output.decode().strip().rpartition("\n")[2]

    def probe(self, tree: str, measure: str, game: str, *arguments: object) -> Result:
        script = Path(__file__).with_name("speed_probe.py")
        seconds, line = self.python(tree, script, measure, GAMES[game], *arguments)
        return {"process_seconds": seconds} | json.loads(line)

    def train(self, tree: str, game: str, steps: int, settings: Result) -> Result:
        run = self.new_run()
        return self.probe(tree, "train", game, steps, json.dumps(settings), run) | {"run": run}

    def in_turns(self, measure: Callable[[str], Result], *keys: str, rounds: int = 3) -> Result:
        """For each of the measure's keys: each tree's median, and that of the rounds' ratios."""
        pairs = [[measure(tree) for tree in self.sources] for _ in range(rounds)]
        return {
            key: {
                RELEASE: round(statistics.median(then[key] for then, _ in pairs), 2),
                "now": round(statistics.median(now[key] for _, now in pairs), 2),
                "ratio": round(statistics.median(now[key] / then[key] for then, now in pairs), 3),
            }
            for key in keys
        }


@contextmanager
def _trees() -> Iterator[_Trees]:
    with tempfile.TemporaryDirectory() as folder:
        yield _Trees(Path(folder))


def main_process() -> Result:
    """Its CPU microseconds for a step of Crypt Warden, with 64 envs and no updates."""
    with _trees() as trees:
        run = partial(trees.train, game="boss", steps=_STEPS_WITHOUT_UPDATES, settings=_NO_UPDATES)
        return trees.in_turns(run, "cpu_us", "cpu_us_without_network")


def training() -> Result:
    """Steps/s with the defaults."""
    by_game = {}
    with _trees() as trees:
        for game in _games():
            run = partial(trees.train, game=game, steps=_TRAINED_STEPS, settings={})
            by_game[game] = trees.in_turns(run, "steps_per_second")["steps_per_second"]
    return by_game | {"ratio": statistics.geometric_mean(r["ratio"] for r in by_game.values())}


def start_up() -> Result:
    """Seconds from the command to its first step, less those of `import torch`."""

    def start(tree: str, game: str) -> Result:
        whole = trees.probe(tree, "first_step", game, trees.new_run())["process_seconds"]
        return {"seconds": whole - trees.python(tree, "-c", "import os, torch; os._exit(0)")[0]}

    def of(game: str) -> Result:
        first_time = [start(tree, game)["seconds"] for tree in trees.sources][-1]
        return {"first": round(first_time, 2)} | trees.in_turns(
            partial(start, game=game), "seconds"
        )

    with _trees() as trees:
        return {game: of(game) for game in ["boss", *_games()]}


def evaluation() -> Result:
    """The time of 100 short episodes, over what the emulators alone take for as many steps."""

    def of(game: str) -> Result:
        model, spec = trees.train(RELEASE, game, _TRAINED_STEPS, {})["run"], spec_of(game, {})

        def evaluate(tree: str) -> Result:
            played = trees.probe(tree, "evaluate", game, model, _EPISODE_STEPS)
            return {"times": played["seconds"] / played["steps"] * emulators_alone(spec, 3)}

        return trees.in_turns(evaluate, "times", rounds=1)["times"]

    with _trees() as trees:
        return {game: of(game) for game in ["boss", *_games()]}
