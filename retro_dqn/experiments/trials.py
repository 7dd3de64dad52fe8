"""Random or single-action play, which shows whether a scenario rewards, ends and reads aright."""

import math
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from retro_dqn.emulation.probe import PROBE_SECONDS
from retro_dqn.emulation.scoring import LuaScorer
from retro_dqn.envs.env import Env
from retro_dqn.envs.spec import GameSpec
from retro_dqn.errors import UserError
from retro_dqn.experiments.rewards import RewardCounts, counting_rewards, farmed_rewards
from retro_dqn.experiments.rollouts import random_actions, rollout
from retro_dqn.workers.pool import Job, WorkerPool

_HELD_STEPS = 200  # enough to cross a screen
_LUA_PRINTS = 10  # lines
# A slow game gets fewer steps, and not a longer wait.
_LEAST_SECONDS, _SECONDS_PER_STEP = 4, 0.008


@dataclass
class Trial:
    """`returns` ends with that of an unfinished episode, if the steps ran out in one."""

    policy: str
    # For each step: its learning reward, its frames, and whether it lost a life.
    steps: list[tuple[float, int, bool]] = field(default_factory=list)
    returns: list[float] = field(default_factory=list)
    endings: Counter[str] = field(default_factory=Counter)
    rewards: RewardCounts = field(default_factory=RewardCounts)
    moved: set[str] = field(default_factory=set)


def _record(env: Env, trial: Trial, held: int | None, steps: int, seconds: float) -> Trial:
    """Hold an action for one episode, or with None play at random."""
    actions = random_actions(env.spec, steps) if held is None else [held] * steps
    deadline = time.monotonic() + seconds
    with counting_rewards(env, trial.rewards):
        for before, step in rollout(env, actions, env.game.variables):
            trial.steps.append((step.learning_reward, step.frame_count, step.life_lost))
            trial.moved |= {name for name, _ in env.game.variables().items() - before.items()}
            is_last = len(trial.steps) == steps or time.monotonic() > deadline
            if step.episode or is_last:
                trial.returns.append(step.return_so_far)
                trial.endings[step.episode.ending if step.episode else "unfinished"] += 1
                if is_last or held is not None:
                    break
    return trial


class RewardSample(NamedTuple):
    steps: list[tuple[float, int, bool]]  # as a trial's
    farmed: list[str]  # a warning for each reward that play to and fro earns


def sample_rewards(env: Env, steps: int) -> RewardSample:
    """Of random play, up to any failure, which training and `check` meet too, and say more of."""
    trial, spec = Trial("random"), env.spec
    with suppress(UserError):
        _record(env, trial, None, steps, math.inf)
    if not isinstance(spec, GameSpec):
        return RewardSample(trial.steps, [])
    farmed = farmed_rewards(spec.integration.whole_numbers.reward, trial.rewards)
    return RewardSample(trial.steps, [*farmed])


def _let_lua_print(env: Env) -> None:
    if isinstance(scorer := env.retro_game.scorer, LuaScorer):
        scorer.prints = _LUA_PRINTS


def run_trials(spec: GameSpec, steps: int) -> list[Trial]:
    """Random play, and beside it each action held."""
    seconds = _LEAST_SECONDS + steps * _SECONDS_PER_STEP
    limit, each = seconds + PROBE_SECONDS, (min(steps, _HELD_STEPS), seconds / len(spec.actions))
    jobs = [Job(_record, (Trial("random"), None, steps, seconds), limit, worker=0)]
    for number, name in enumerate(spec.action_names):
        jobs.append(Job(_record, (Trial(f"hold:{name}"), number, *each), limit, worker=1))
    with WorkerPool(2, Env, spec) as pool:
        pool.submit(Job(_let_lua_print, (), limit, worker=0))
        return pool.results(jobs)


def count_ram_changes(env: Env, steps: int) -> np.ndarray:
    """How often each byte of work RAM changes in random play."""
    samples = rollout(env, random_actions(env.spec, steps + 1), env.retro_game.emulator.work_bytes)
    last = next(samples)[0]
    changes = np.zeros(len(last), np.uint16)
    for ram, _ in samples:
        changes, last = changes + (ram != last), ram
    return changes
