"""The back end that steps each env in this process, for tests and debuggers.

Nothing here survives a crash or a hang of the emulator.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from retro_dqn.emulation.emulator import SharedEmulator
from retro_dqn.envs.env import Env
from retro_dqn.envs.spec import GameSpec, Spec
from retro_dqn.envs.vector.backend import Backend
from retro_dqn.envs.vector.rows import RowEnv, row_dtype
from retro_dqn.errors import UserError


class SerialBackend(Backend):
    def __init__(self, spec: Spec, batches: Sequence[range]) -> None:
        if isinstance(spec, GameSpec) and spec.integration.scenario.uses_lua:
            raise UserError(
                "env.backend: serial cannot run Lua, whose state belongs to a whole process. "
                "Give --set env.backend=subprocess."
            )
        self._spec, self.rows = spec, np.zeros(batches[-1].stop, row_dtype(spec))
        self._envs: dict[int, tuple[RowEnv, SharedEmulator | None]] = {}
        self._calls: dict[int, tuple[str, tuple[Any, ...]]] = {}
        for env in range(len(self.rows)):
            self.replace(env)

    def submit(self, env: int, method: str, *args: Any) -> None:
        self._calls[env] = method, args

    def result(self, env: int) -> Any:
        (row_env, emulator), (method, args) = self._envs[env], self._calls.pop(env)
        if emulator:
            emulator.activate()
        return getattr(row_env, method)(*args)

    def replace(self, env: int) -> None:
        spec = self._spec
        emulator = SharedEmulator(spec.integration.rom) if isinstance(spec, GameSpec) else None
        self._envs[env] = RowEnv(Env(spec, emulator), self.rows, env), emulator

    def close(self) -> None:
        self._envs.clear()
