"""A scenario's reward and done, frame by frame."""

import math
from typing import Protocol

from retro_dqn.envs.emulator import Emulator
from retro_dqn.errors import UserError
from retro_dqn.integration.loader import Integration
from retro_dqn.integration.rules import holds, reward_for
from retro_dqn.integration.schema import Scenario


class Scorer(Protocol):
    def restart(self) -> None: ...

    def score_frame(self) -> tuple[float, bool]: ...


class LiveScorer:
    """The fast path: reads only the scenario's variables, and copies no RAM."""

    def __init__(self, emulator: Emulator, scenario: Scenario) -> None:
        self._read = emulator.read
        self._names = sorted(scenario.variable_names)
        self._reward, self._done = scenario.payment, scenario.done
        self.restart()

    def restart(self) -> None:
        self._before = {name: self._read(name) for name in self._names}
        self._while_unchanged = self._score(self._before)

    def _score(self, now: dict[str, int]) -> tuple[float, bool]:
        return reward_for(self._reward, now, self._before), holds(self._done, now, self._before)

    def score_frame(self) -> tuple[float, bool]:
        now = {name: self._read(name) for name in self._names}
        if now == self._before:
            return self._while_unchanged
        score = self._score(now)
        self._before = now
        self._while_unchanged = self._score(now)
        return score


class LuaFailure(UserError):
    def __init__(self, scripts: str, message: str) -> None:
        super().__init__(scripts, message)
        self.scripts, self.message = scripts, message

    def __str__(self) -> str:
        return f"{self.scripts}: {self.message}. 'retro-dqn check' with more --steps may say more."


class EngineScorer:
    """stable-retro's own engine, which alone runs Lua."""

    def __init__(self, emulator: Emulator, integration: Integration) -> None:
        self._emulator = emulator
        self._source = ", ".join(map(str, integration.scripts))

    def restart(self) -> None:
        try:
            self._emulator.restart_engine()
        except RuntimeError as error:
            raise LuaFailure(self._source, str(error)) from None

    def score_frame(self) -> tuple[float, bool]:
        try:
            reward, done = self._emulator.update_engine()
        except RuntimeError as error:
            raise LuaFailure(self._source, str(error)) from None
        if not math.isfinite(reward):
            raise LuaFailure(self._source, f"the reward was {reward}, which is no usable number")
        return reward, done


def make_scorer(emulator: Emulator, integration: Integration) -> Scorer:
    emulator.define(integration.variables, integration.scenario, integration.scripts)
    if integration.scenario.uses_lua:
        return EngineScorer(emulator, integration)
    return LiveScorer(emulator, integration.scenario)
