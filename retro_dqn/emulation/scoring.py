"""A scenario's reward and done, frame by frame."""

import math
import re
from typing import Protocol

from retro_dqn.emulation.emulator import Emulator
from retro_dqn.emulation.lua import Program, explain_failure
from retro_dqn.integration.loader import Integration
from retro_dqn.integration.rules import holds, reward_for
from retro_dqn.integration.schema import Scenario


class Scorer(Protocol):
    def restart(self, saved: str | None = None) -> None:
        """Begin an episode, or go on from what `save` gave."""

    def save(self) -> str | None:
        """What it remembers beside RAM, if there is any that can be restored."""

    def score_frame(self) -> tuple[float, bool]: ...


class LiveScorer:
    """A scenario's rules, apart from any Lua. It reads only their variables, and copies no RAM."""

    def __init__(self, emulator: Emulator, scenario: Scenario) -> None:
        self._read = emulator.read
        self._names = sorted(scenario.variable_names)
        self._reward, self._done = scenario.player_reward, scenario.done
        self.restart()

    def save(self) -> str | None:
        return None

    def restart(self, saved: str | None = None) -> None:
        self._compare_from([*map(self._read, self._names)])

    def _compare_from(self, readings: list[int]) -> None:
        self._readings, self._before = readings, dict(zip(self._names, readings, strict=True))
        self._while_unchanged = self._score(self._before)

    def _score(self, now: dict[str, int]) -> tuple[float, bool]:
        return reward_for(self._reward, now, self._before), holds(self._done, now, self._before)

    def score_frame(self) -> tuple[float, bool]:
        readings = [*map(self._read, self._names)]
        if readings == self._readings:
            return self._while_unchanged
        score = self._score(dict(zip(self._names, readings, strict=True)))
        self._compare_from(readings)
        return score


class LuaScorer:
    """stable-retro runs the scripts. A reward or done that has none is scored as usual."""

    def __init__(self, emulator: Emulator, integration: Integration) -> None:
        self._emulator, self._integration = emulator, integration
        self._program, scenario = Program(integration), integration.scenario
        self._rules = LiveScorer(emulator, scenario)
        self._scripts_reward = bool(scenario.player_reward.script)
        self._scripts_done = bool(scenario.done.script)
        self.prints = 0  # lines that the scripts may print in the next episode
        emulator.define_script(self._program.source(), self._program.calls)

    def save(self) -> str | None:
        if self._program.why_not_restored:
            return None
        self._emulator.raise_save_flag()
        try:
            self._emulator.call_script()
        except RuntimeError as error:
            if saved := re.search("saved <(.*)>$", str(error)):
                return saved[1]
            raise explain_failure(str(error), self._integration) from None
        raise explain_failure("a script has replaced the scenario's function", self._integration)

    def restart(self, saved: str | None = None) -> None:
        prints, self.prints = self.prints, 0
        try:
            self._emulator.restart_script(self._program.source(prints, saved))
            self._rules.restart()
            self._emulator.call_script()  # as stable-retro's reset does
        except RuntimeError as error:
            raise explain_failure(str(error), self._integration) from None

    def score_frame(self) -> tuple[float, bool]:
        reward, done = self._rules.score_frame()
        try:
            scripted_reward, scripted_done = self._emulator.call_script()
        except RuntimeError as error:
            raise explain_failure(str(error), self._integration) from None
        if not math.isfinite(scripted_reward):  # the engine keeps it as a float32
            raise explain_failure("the reward was too large to use", self._integration)
        return (
            scripted_reward if self._scripts_reward else reward,
            scripted_done if self._scripts_done else done,
        )


def make_scorer(emulator: Emulator, integration: Integration) -> Scorer:
    emulator.define(integration.variables)
    if integration.scenario.uses_lua:
        return LuaScorer(emulator, integration)
    return LiveScorer(emulator, integration.scenario)
