"""Short rollouts that show whether a scenario pays, ends and reads the right places."""

import random
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

import numpy as np

from retro_dqn.envs.game import Game
from retro_dqn.envs.lua import explain_failure, guarded
from retro_dqn.envs.scoring import LuaFailure
from retro_dqn.envs.spec import GameSpec


@dataclass
class Trial:
    """`returns` ends with that of an unfinished episode, if the steps ran out in one."""

    policy: str
    steps: int = 0
    returns: list[float] = field(default_factory=list)
    endings: Counter[str] = field(default_factory=Counter)
    was_paid: bool = False
    moved: set[str] = field(default_factory=set)


class TrialRunner:
    """Runs in a child process."""

    def __init__(self, spec: GameSpec) -> None:
        self._spec = spec

    def run(self, plan: list[tuple[int | None, int]], seconds: float) -> list[Trial]:
        """For each (action, steps): hold the action, or with None play at random."""
        with ExitStack() as guard:
            integration = self._spec.integration
            if integration.scenario.uses_lua:
                integration = guard.enter_context(guarded(integration))
            self._game = Game(replace(self._spec, integration=integration))
            all_steps = sum(steps for _, steps in plan)
            try:
                return [self._try(a, steps, seconds * steps / all_steps) for a, steps in plan]
            except LuaFailure as failure:
                raise explain_failure(failure.message, self._spec.integration) from None

    def _try(self, held: int | None, steps: int, seconds: float) -> Trial:
        names, game, dice = self._spec.action_names, self._game, random.Random(0)
        trial = Trial("random" if held is None else f"hold:{names[held]}")
        deadline = time.monotonic() + seconds
        is_over = True
        while trial.steps < steps and (not trial.steps or time.monotonic() < deadline):
            if is_over:
                game.reset(seed=len(trial.returns))
                at_start = game.emulator.read_all()
                trial.returns.append(0.0)
            step = game.step(dice.randrange(len(names)) if held is None else held)[1]
            trial.steps += 1
            trial.returns[-1] += step.reward
            trial.was_paid |= step.reward != 0
            trial.moved |= {name for name, _ in game.emulator.read_all().items() - at_start.items()}
            is_over = step.episode is not None
            if step.episode:
                trial.endings[step.episode.ending] += 1
                if held is not None:
                    break
        if not is_over:
            trial.endings["unfinished"] += 1
        return trial

    def first_view(self) -> tuple[np.ndarray, np.ndarray]:
        """The start state's screen, and the frame that the agent gets of it."""
        game = Game(self._spec)
        frame = game.reset(seed=0)
        return game.emulator.screen(), frame
