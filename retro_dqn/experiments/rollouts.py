"""Play by a game's own actions and rules, with fixed seeds so that an answer repeats."""

import random
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TypeVar, get_type_hints

from retro_dqn.emulation.probe import seconds_for
from retro_dqn.envs.env import Env
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.spec import GameSpec, Spec
from retro_dqn.experiments.cache import Cached
from retro_dqn.experiments.control import Axis
from retro_dqn.integration.actions import button_cycle
from retro_dqn.records.spaces import Action
from retro_dqn.records.steps import Step
from retro_dqn.workers.pool import Job, WorkerPool

T = TypeVar("T")

_SPARE_SECONDS = 300  # a few thousand steps of a slow env


@contextmanager
def begun_on_env(
    spec: Spec, experiment: Callable[..., T], *args: object, steps: int = 0
) -> Iterator[Callable[[], T]]:
    """Begin `experiment(an Env, *args)` in a worker, and give a function that waits for its result.

    Its time limit allows for these steps and more.
    """
    seconds = _SPARE_SECONDS + seconds_for(steps * spec.env.frame_skip)
    with WorkerPool(1, Env, spec) as pool:
        yield partial(pool.result, pool.submit(Job(experiment, args, seconds)))


def run_on_env(spec: Spec, experiment: Callable[..., T], *args: object, steps: int = 0) -> T:
    with begun_on_env(spec, experiment, *args, steps=steps) as result:
        return result()


@contextmanager
def begun_once(
    spec: Spec, experiment: Callable[..., T], *args: object
) -> Iterator[Callable[[], T]]:
    """As `begun_on_env`, unless the result is cached. It is stored as its annotation says."""
    cached = Cached[T](spec, get_type_hints(experiment)["return"], experiment.__name__, *args)
    if cached.is_known:
        yield lambda: cached.answer
        return
    with begun_on_env(spec, experiment, *args) as result:
        yield lambda: cached.keep(result())


def run_once(spec: Spec, experiment: Callable[..., T], *args: object) -> T:
    with begun_once(spec, experiment, *args) as result:
        return result()


def random_actions(spec: Spec, steps: int, steps_each: int = 1) -> Iterator[Action]:
    rng = random.Random(0)
    for _ in range(steps // steps_each):
        yield from [spec.action_space.sample(rng)] * steps_each


def rollout(
    env: Env, actions: Iterable[Action], see: Callable[[], T], one_life: bool = False
) -> Iterator[tuple[T, Step]]:
    """Episode after episode: what `see` gives before each step, and the step.

    The env is reset only once the step that ended an episode has been read.
    """
    env.reset(Start(0))
    for action in actions:
        before, step = see(), env.step(action)[1]
        yield before, step
        if step.episode or (one_life and step.life_lost):
            env.reset(Start())


def all_actions(spec: GameSpec) -> Axis:
    console, env = spec.integration.rom.console, spec.env
    return {a.name: button_cycle(a, console, env.frame_skip, env.tap) for a in spec.actions}
