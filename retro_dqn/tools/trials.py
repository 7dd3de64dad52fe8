"""Short rollouts that show whether a scenario pays, ends and reads the right places."""

import random
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from retro_dqn.emulation.probe import PROBE_SECONDS
from retro_dqn.emulation.scoring import EngineScorer
from retro_dqn.envs.env import Env
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.spec import GameSpec
from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.experiments.payments import PaymentLog, Payments

_HELD_STEPS, _LUA_PRINTS = 200, 10
# A slow game gets fewer steps, and not a longer wait.
_LEAST_SECONDS, _SECONDS_PER_STEP = 4, 0.008


@dataclass
class Trial:
    """`returns` ends with that of an unfinished episode, if the steps ran out in one."""

    policy: str
    steps: int = 0
    returns: list[float] = field(default_factory=list)
    endings: Counter[str] = field(default_factory=Counter)
    payments: Payments = field(default_factory=Payments)
    moved: set[str] = field(default_factory=set)


def _try(env: Env, log: PaymentLog, held: int | None, steps: int, seconds: float) -> Trial:
    """Hold an action, or with None play at random."""
    names, rng = env.spec.action_names, random.Random(0)
    trial = Trial("random" if held is None else f"hold:{names[held]}")
    log.payments = trial.payments
    deadline = time.monotonic() + seconds
    is_over = True
    while trial.steps < steps and (not trial.steps or time.monotonic() < deadline):
        if is_over:
            env.reset(Start(seed=len(trial.returns)))
            at_start = env.game.variables()
            trial.returns.append(0.0)
        step = env.step(rng.randrange(len(names)) if held is None else held)[1]
        trial.steps += 1
        trial.returns[-1] += step.reward
        trial.moved |= {name for name, _ in env.game.variables().items() - at_start.items()}
        is_over = step.episode is not None
        if step.episode:
            trial.endings[step.episode.ending] += 1
            if held is not None:
                break
    if not is_over:
        trial.endings["unfinished"] += 1
    return trial


def _try_each(env: Env, policies: Sequence[int | None], steps: int, seconds: float) -> list[Trial]:
    if isinstance(scorer := env.retro_game.scorer, EngineScorer) and None in policies:
        scorer.prints = _LUA_PRINTS
    log = PaymentLog(env)
    return [_try(env, log, held, steps, seconds / len(policies)) for held in policies]


def run_trials(spec: GameSpec, steps: int) -> list[Trial]:
    """Random play goes on beside the held actions, in a second env."""
    seconds = _LEAST_SECONDS + steps * _SECONDS_PER_STEP
    with VectorEnv(spec, 2) as envs:
        envs.submit(0, _try_each, [None], steps, seconds)
        envs.submit(1, _try_each, range(len(spec.actions)), min(steps, _HELD_STEPS), seconds)
        return [trial for env in (0, 1) for trial in envs.result(env, seconds + PROBE_SECONDS)]
