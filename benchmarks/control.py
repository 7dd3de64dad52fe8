"""Gymnasium's small tasks, sparse ones, and the cost of priorities."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import gymnasium
import numpy as np

import retro_dqn
from benchmarks.ceilings import filled_agent
from benchmarks.common import Result, fresh_score, spec_of
from retro_dqn.runs.history import read_history
from retro_dqn.training.result import TrainResult

SPARSE_STEPS = 40_000
_SPARSE_ID = "Sparse-v0"


@contextmanager
def _run(**options: Any) -> Iterator[TrainResult]:
    with tempfile.TemporaryDirectory() as folder:
        yield retro_dqn.train(run_dir=folder, device="cpu", **options)


def reach(env: str, preset: str, goal: float) -> Result:
    """Three seeds, each until its model scores the goal."""
    seeds = []
    for seed in (1, 2, 3):
        with _run(env=env, config=preset, seed=seed, stop_at=goal, steps=300_000) as run:
            score = fresh_score(run.run_dir)["mean_return"]
            seeds.append({"steps": run.steps, "mean_return": score})
    return {"goal": goal, "seeds": seeds}


def sparse(task: type[gymnasium.Env], preset: str) -> Result:
    """How many training episodes find the reward, on each of five seeds."""
    gymnasium.register(_SPARSE_ID, lambda: task())
    settings, finds = {"evaluation": {"every_steps": None, "episodes": 1}}, []
    for seed in range(1, 6):
        options = {"config": preset, "seed": seed, "steps": SPARSE_STEPS, "settings": settings}
        with _run(env=_SPARSE_ID, **options) as run:
            finds.append(int(read_history(run.run_dir).returns.sum()))
    return {"finds": finds}


def priorities(device: str = "cpu") -> Result:
    """What priorities add to an update: keeping, drawing and revising them, in a full replay."""
    import torch

    preset = "cpu" if device == "cpu" else "gpu"
    spec, seconds = spec_of("boss", {}, preset), {}

    def seconds_each(work: Callable[[], object]) -> float:
        began = time.monotonic()
        for _ in range(200):
            work()
        agent.take_metrics(0)  # waits for the device
        return (time.monotonic() - began) / 200

    agent, config = filled_agent(spec, preset, device, {"prioritised": True}, steps=100_000)
    agent.update(1000)
    table, size = agent.replay.priorities, config.agent.batch_size
    draws, errors = agent.draw_for_update(), torch.rand(size, device=device)
    seconds["update_seconds"] = seconds_each(lambda: agent.learn(draws))

    admitted = np.arange(size)

    def serve_one_update() -> None:
        table.usable.write(admitted, True)
        table.sync()
        table.draw(draws[0], 0.5)
        table.revise(errors)

    return seconds | {"priority_seconds": seconds_each(serve_one_update)}
