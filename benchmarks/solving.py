"""`solve` beside The Brute, and training with and without its demonstrations."""

import random
import tempfile
import time
from pathlib import Path
from typing import Any

import gymnasium

import retro_dqn
from benchmarks import ours, racing
from benchmarks.common import GAMES, Result, spec_of
from retro_dqn.envs.env import Env
from retro_dqn.envs.games.game import Start
from retro_dqn.system.machine import usable_cores
from retro_dqn.workers.pool import Job, WorkerPool

SEEDS = (1, 2, 3)
_BRUTE_SECONDS, _BRUTE_EPISODE_STEPS = 30, 4500


class _ForTheBrute:
    """Our actions and scenario, with no observation to pay for."""

    def __init__(self, env: Env) -> None:
        self._env, self.steps, self.has_won = env, 0, False
        self.action_space = gymnasium.spaces.Discrete(len(env.spec.action_names))

    def reset(self) -> None:
        self._env.reset(Start(0))

    def step(self, action: int) -> tuple[Any, ...]:
        step = self._env.retro_game.advance(action)
        self.steps += 1
        self.has_won |= bool(step.terminated and self._env.game.finish())
        return None, step.reward, step.terminated, False, {}


def _run_brute(env: Env, seed: int) -> Result:
    from stable_retro.examples.brute import Brute

    game, best, began = _ForTheBrute(env), -float("inf"), time.monotonic()
    random.seed(seed)
    game.action_space.seed(seed)
    brute = Brute(game, _BRUTE_EPISODE_STEPS)
    while time.monotonic() - began < _BRUTE_SECONDS and not game.has_won:
        best = max(best, brute.run()[1])
    return {"return": best, "won": game.has_won, "steps": game.steps}


def _brute(game: str) -> list[Result]:
    """It uses one core, so each core runs a seed."""
    spec = spec_of(game, {})
    spec, seeds = spec.without_randomness(spec.integration.states[0]), range(usable_cores())
    with WorkerPool(len(seeds), Env, spec) as pool:
        return pool.results(Job(_run_brute, (seed,), 10 * _BRUTE_SECONDS) for seed in seeds)


def solve(
    game: str, minutes: float, challenge: str | None = None, goal: int | None = None
) -> Result:
    searches = []
    for seed in SEEDS:
        began = time.monotonic()
        found = retro_dqn.solve(
            GAMES[game], minutes=minutes, challenge=challenge, stop_at=goal, seed=seed
        )
        is_met = (
            found.raw_return >= goal if goal else found.won and not (challenge and found.hits_taken)
        )
        figures = {key: found.as_json()[key] for key in ("return", "hits_taken", "steps_searched")}
        searches.append(figures | {"met": bool(is_met), "seconds": time.monotonic() - began})
    return {"searches": searches, "brute": [] if challenge else _brute(game)}


def with_a_demo(
    game: str, minutes: float, search_minutes: float, goal: int | None = None
) -> Result:
    """The search counts in the minutes."""
    began = time.monotonic()
    movie = retro_dqn.solve(GAMES[game], minutes=search_minutes, stop_at=goal, seed=1).movie
    left = minutes - (time.monotonic() - began) / 60
    return ours.train(game, left, settings={"demos": [str(movie)]})


def race_with_a_demo(game: str, seed: int) -> Result:
    """To compare with the suite's row of this seed. The search is not on the clock."""
    with tempfile.TemporaryDirectory() as folder:
        movie = retro_dqn.solve(GAMES[game], seed=seed, out=Path(folder, "a.bk2")).movie
        return racing.run(game, seed, demos=[str(movie)])
