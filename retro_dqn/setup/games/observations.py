"""What only running a game can tell of its observations: which RAM moves, and wrappers' frames."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from retro_dqn.config.hooks import Wrapper
from retro_dqn.config.schema import MOST_FEATURES, MOST_RAM_BYTES
from retro_dqn.envs.env import Env
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.games.wrapped_game import pickle_wrappers
from retro_dqn.envs.spec import GameSpec, Spec, Wrapping
from retro_dqn.errors import UserError
from retro_dqn.experiments.rollouts import run_on_env, run_once
from retro_dqn.experiments.trials import count_ram_changes
from retro_dqn.records.spaces import is_vector

_RAM_OBSERVED_WHOLE = 256
_RANDOM_STEPS = 2_000


def _frame_shape(env: Env) -> tuple[int, ...]:
    return env.reset(Start(0)).shape


def _moving_bytes(env: Env, always: list[int]) -> list[int]:
    addresses = env.retro_game.emulator.work_addresses()
    if len(addresses) <= _RAM_OBSERVED_WHOLE:
        return addresses.tolist()
    # Of too many, the busiest go: those are sound buffers and stacks.
    moving = np.flatnonzero(changes := count_ram_changes(env, _RANDOM_STEPS))
    kept = addresses[moving[np.argsort(changes[moving], kind="stable")]].tolist()
    return sorted(list(dict.fromkeys([*always, *kept]))[:MOST_RAM_BYTES])


def choose_ram_addresses(spec: GameSpec) -> list[int]:
    """The bytes that move in seeded random play, and those of data.json's variables."""
    variables = spec.integration.variables.values()
    always = [variable.address + n for variable in variables for n in range(variable.width)]
    return run_once(spec, _moving_bytes, always)


def with_wrappers(spec: Spec, wrappers: Sequence[Wrapper]) -> Spec:
    pickled = pickle_wrappers(wrappers)
    shape = run_on_env(replace(spec, wrapping=Wrapping(pickled, spec.frame_shape)), _frame_shape)
    if is_vector(shape) and shape[0] * spec.env.frame_stack > MOST_FEATURES:
        raise UserError(f"wrappers: give more numbers than the limit of {MOST_FEATURES:,}.")
    return replace(spec, wrapping=Wrapping(pickled, shape))
