"""Every benchmark. Each runs by itself: python -m benchmarks.rows NAME"""

import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from typing import Any

from benchmarks import (
    ablations,
    atari_100k,
    bare_roms,
    ceilings,
    control,
    cut_folders,
    found_actions,
    ours,
    racing,
    solving,
    speed,
    survival,
    sweeps,
    whole_games,
)
from benchmarks.common import GAMES, Result
from benchmarks.race import SUITE
from benchmarks.sparse_tasks import Chain, SparseMountainCar
from benchmarks.suite_table import SEEDS

_GPU_MINUTES = 0.4  # so that all of `make gpu` fits in five


def _peer(function: str, *arguments: Any) -> Result:
    from benchmarks import peers  # its imports would count as our memory

    return getattr(peers, function)(*arguments)


def _suite_rows() -> dict[str, Callable[[], Result]]:
    trainers = {
        "ours": racing.run,
        "sb3-ppo": partial(_peer, "run"),
        "sb3-view": partial(_peer, "run_on_our_view"),
    }
    return {
        f"{game}-{name}-{seed}": partial(trainer, game, seed)
        for seed in SEEDS
        for game in SUITE
        for name, trainer in trainers.items()
    }


def gpu_rows(device: str = "cuda") -> dict[str, Callable[[], Result]]:
    return {
        "gpu-boss-ceilings": partial(ceilings.measure, "boss", device),
        "gpu-boss-speed": partial(
            ours.train, "boss", _GPU_MINUTES / 2, device=device, scored=False
        ),
        "gpu-boss-ours-1": partial(
            racing.run, "boss", 1, device, _GPU_MINUTES, counts_imports=True
        ),
        "gpu-priorities": partial(control.priorities, device),
    }


def _diagnostic_rows() -> dict[str, Callable[[], Result]]:
    """These are printed, and run only by name."""
    rows: dict[str, Callable[[], Result]] = {
        "speed-main-process": speed.main_process,
        "speed-training": speed.training,
        "speed-start-up": speed.start_up,
        "speed-evaluation": speed.evaluation,
    }
    rows |= {f"{game}-ceilings": partial(ceilings.measure, game) for game in GAMES}
    unscored = partial(ours.train, "boss", 1.25, scored=False)
    rows["boss-speed-at-sb3-settings"] = partial(unscored, settings=ours.SB3_SETTINGS)
    for capacity in (4_000, 40_000):  # each fills within the time
        settings = {"replay.capacity_steps": capacity}
        rows[f"boss-speed-replay-{capacity}"] = partial(unscored, settings=settings)
    for name in ("ppo", "bootstrapped", "curiosity"):  # the others need hours on a GPU
        rows[f"preset-{name}"] = partial(ours.train, "boss", 10, preset=name)
    rows["cartpole-dqn"] = partial(control.reach, "CartPole-v1", "cpu", 475)
    rows["cartpole-ppo"] = partial(control.reach, "CartPole-v1", "ppo", 475)
    rows["pendulum-ppo"] = partial(control.reach, "Pendulum-v1", "ppo", -200)
    rows["level-without-demo"] = partial(ours.train, "level", 10)
    rows["level-with-demo"] = partial(solving.with_a_demo, "level", 10, 2)
    rows["montezuma-with-demo"] = partial(solving.with_a_demo, "montezuma", 10, 2, goal=400)
    for game in ("boss", "ninja", "tilt"):
        for seed in SEEDS:
            rows[f"demo-{game}-{seed}"] = partial(solving.race_with_a_demo, game, seed)
    for game in ("ninja", "level", "astro", "airstriker", "tilt"):
        for seed in SEEDS:
            without = partial(racing.run, game, seed, changes={"env.frontier_tries": 0})
            rows[f"no-frontier-{game}-{seed}"] = without
    rows |= {f"bare-{name}": partial(bare_roms.run, name) for name in bare_roms.ROMS}
    for name in cut_folders.FOLDERS:
        for seed in SEEDS:
            rows[f"folder-full-{name}-{seed}"] = partial(cut_folders.run, name, False, seed)
            rows[f"folder-cut-{name}-{seed}"] = partial(cut_folders.run, name, True, seed)
    rows["atari-actions"] = found_actions.compare_all
    for name in atari_100k.GAMES:
        rows[f"atari-pixels-{name}"] = partial(atari_100k.run, name, atari_100k.PIXELS_ALONE)
    for name in ("learner", "example", "speed", "head"):
        rows[f"sweep-{name}"] = partial(sweeps.isolated, name)
    rows["kills"] = survival.kills
    return rows | {f"soak-{game}": partial(survival.soak, game) for game in ("boss", "pong")}


def _algorithm_rows() -> dict[str, Callable[[], Result]]:
    rows: dict[str, Callable[[], Result]] = {}
    rows["ppo-speed-ours"] = partial(
        ours.train, "boss", 1, settings=ours.SB3_PPO_SETTINGS, scored=False
    )
    rows["ppo-speed-sb3"] = partial(_peer, "speed", "boss", 1)
    for prefix, task in (("sparse", SparseMountainCar), ("chain", Chain)):
        for name in ("cpu", "bootstrapped", "ppo", "curiosity"):
            rows[f"{prefix}-{name}"] = partial(control.sparse, task, name)
    rows["priorities"] = control.priorities
    return rows


def _ablation_rows() -> dict[str, Callable[[], Result]]:
    return {
        f"without-{addition}-{game}-{seed}": partial(ablations.run, addition, game, seed)
        for addition, settings in ablations.WITHOUT.items()
        for game in ablations.STEPS
        for seed in (ablations.SEEDS if settings else ablations.DEFAULT_SEEDS)
    }


def _search_rows() -> dict[str, Callable[[], Result]]:
    rows: dict[str, Callable[[], Result]] = {
        f"solve-{game}": partial(solving.solve, game, minutes)
        for game, minutes in (("boss", 0.5), ("ninja", 0.5), ("tilt", 0.5), ("astro", 3))
    }
    rows["solve-boss-no-hit"] = partial(solving.solve, "boss", 3, "no-hit")
    rows["solve-level"] = partial(solving.solve, "level", 10, goal=255)
    rows["solve-montezuma"] = partial(solving.solve, "montezuma", 10, goal=2500)
    return rows


SUITE_ROWS, SEARCH_ROWS, ABLATION_ROWS = _suite_rows(), _search_rows(), _ablation_rows()
ATARI_ROWS = {f"atari-100k-{name}": partial(atari_100k.run, name, {}) for name in atari_100k.GAMES}
STAGES_ROWS = {f"stages-{name}": partial(whole_games.run, name) for name in whole_games.TASKS}
# The rows of the tables in docs/.
ROWS = SUITE_ROWS | ATARI_ROWS | SEARCH_ROWS | STAGES_ROWS | ABLATION_ROWS
DIAGNOSTICS = _diagnostic_rows() | _algorithm_rows() | gpu_rows()

if __name__ == "__main__":
    with redirect_stdout(sys.stderr):
        result = (ROWS | DIAGNOSTICS)[sys.argv[1]]()
    print(json.dumps(result))
