"""retro-dqn, as a user runs it."""

import shutil
from collections.abc import Mapping
from typing import Any

import retro_dqn
from benchmarks.common import GAMES, NATURE_FRAMES, NO_EVALUATION, Result, fresh_score

_SB3_NETWORK = NATURE_FRAMES | {
    "network.convolutions": [
        {"channels": channels, "kernel": kernel, "stride": stride}
        for channels, kernel, stride in ((32, 8, 4), (64, 4, 2), (64, 3, 1))
    ],
    "network.hidden": [512],
    "network.layer_norm": False,
    "network.dueling": False,
    "network.value": "scalar",
}
SB3_PPO_SETTINGS = _SB3_NETWORK | {
    "env.workers": 8,
    "agent.algorithm": "ppo",
    "agent.batch_size": 256,
    "ppo.rollout_steps": 8 * 128,
    "ppo.epochs": 4,
}
SB3_SETTINGS = _SB3_NETWORK | {
    "agent.double": False,
    "agent.batch_size": 32,
    "agent.steps_per_update": 4,
    "replay.capacity_steps": 100_000,
}


def train(
    game: str,
    minutes: float | None,
    seed: int = 1,
    settings: Mapping[str, Any] | None = None,
    device: str = "cpu",
    scored: bool = True,
    preset: str | tuple[()] = (),
    steps: int | None = None,
) -> Result:
    """The run stays in runs/, where `retro-dqn play` finds it."""
    settings = {**(settings or {}), **({} if scored else NO_EVALUATION)}
    run = retro_dqn.train(
        GAMES[game],
        minutes=minutes,
        steps=steps,
        config=preset,
        seed=seed,
        device=device,
        settings=settings,
    )
    result: Result = {"steps": run.steps, "steps_per_second": run.steps_per_second}
    result |= {"updates": run.updates, "minutes": run.seconds / 60}
    if not scored:
        shutil.rmtree(run.run_dir)
        return result
    return result | fresh_score(run.run_dir)
