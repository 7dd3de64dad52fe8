"""What only running a game can tell of its observations: which RAM moves, and wrappers' frames."""

import random
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from retro_dqn.config.hooks import Wrapper
from retro_dqn.config.schema import MOST_FEATURES, MOST_RAM_BYTES
from retro_dqn.emulation.ram import work_ram_addresses
from retro_dqn.envs.env import Env
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.games.wrapped_game import pickle_wrappers
from retro_dqn.envs.spec import GameSpec, Spec, Wrapping
from retro_dqn.errors import UserError
from retro_dqn.records.spaces import is_vector
from retro_dqn.workers.process import WorkerProcess

_RAM_SHOWN_WHOLE = 256
_RANDOM_STEPS = 2_000


class _Observer(Env):
    """Runs in a worker process."""

    def frame_shape(self) -> tuple[int, ...]:
        return self.reset(Start(0)).shape

    def moving_bytes(self, always: list[int]) -> list[int]:
        emulator, rng = self.retro_game.emulator, random.Random(0)
        addresses = work_ram_addresses(emulator)
        if len(addresses) <= _RAM_SHOWN_WHOLE:
            return addresses.tolist()
        self.reset(Start(0))
        changes, last = np.zeros(len(addresses), np.uint16), emulator.work_bytes()
        for _ in range(_RANDOM_STEPS):
            if self.step(self.spec.action_space.sample(rng))[1].episode:
                self.reset(Start())
            before, last = last, emulator.work_bytes()
            changes += before != last
        # Of too many, the busiest go: those are sound buffers and stacks.
        moving = np.flatnonzero(changes)
        kept = addresses[moving[np.argsort(changes[moving], kind="stable")]].tolist()
        return sorted(list(dict.fromkeys([*always, *kept]))[:MOST_RAM_BYTES])


def choose_ram_addresses(spec: GameSpec) -> list[int]:
    """The bytes that move in seeded random play, and those of data.json's variables."""
    variables = spec.integration.variables.values()
    always = [variable.address + n for variable in variables for n in range(variable.width)]
    with WorkerProcess(_Observer, spec) as worker:
        return worker.call("moving_bytes", always, seconds=300)


def with_wrappers(spec: Spec, wrappers: Sequence[Wrapper]) -> Spec:
    pickled = pickle_wrappers(wrappers)
    with WorkerProcess(
        _Observer, replace(spec, wrapping=Wrapping(pickled, spec.frame_shape))
    ) as worker:
        shape = worker.call("frame_shape")
    if is_vector(shape) and shape[0] * spec.env.frame_stack > MOST_FEATURES:
        raise UserError(f"wrappers: show more numbers than the limit of {MOST_FEATURES:,}.")
    return replace(spec, wrapping=Wrapping(pickled, shape))
