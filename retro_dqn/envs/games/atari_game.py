"""An ALE game, through the standard Atari pipeline."""

import random
from typing import Any

import numpy as np

from retro_dqn.envs.games.game import Game, GameStep, Start
from retro_dqn.envs.games.gym_game import make
from retro_dqn.envs.spec import GymSpec
from retro_dqn.envs.views.view import Memory
from retro_dqn.records.spaces import Action
from retro_dqn.records.steps import Footage

FRAMES_PER_SECOND = 60.0


class AtariGame(Game):
    """It drives the emulator itself, since the environment would copy the screen on every frame."""

    has_scenes = True

    def __init__(self, spec: GymSpec) -> None:
        self._config = spec.env
        sticky = spec.env.sticky
        env: Any = make(spec.registration, True, repeat_action_probability=sticky).unwrapped
        self._env, self._ale = env, env.ale
        self._kinds = type(self._ale.getLegalActionSet()[0])
        self._actions = [self._kinds.__members__[name] for name in spec.action_names]
        self._by_name = dict(zip(spec.action_names, self._actions, strict=True))
        self._view, self._memory = spec.view, Memory(lambda: {0: self._ale.getRAM()})
        self._rng = random.Random()

    def reset(self, start: Start) -> np.ndarray:
        if start.seed is not None:
            self._rng.seed(start.seed)
        self._env.reset(seed=start.seed, options=start.options)
        for _ in range(self._rng.randint(0, self._config.idle_frames)):
            self._ale.act(self._kinds.NOOP)
        self._fire()
        if self._ale.game_over():
            self._env.reset()
        self._lives = self._ale.lives()
        return self._view([self.screen()], self._memory, None)

    def step(self, action: Action, film: bool = False) -> GameStep:
        ale, config = self._ale, self._config
        first_kept = 0 if film else config.frame_skip - self._view.screens_used
        screens: list[np.ndarray] = []
        reward = 0.0
        for frame in range(config.frame_skip):
            reward += ale.act(self._actions[int(action)])
            is_over = ale.game_over()
            if frame >= first_kept or is_over:
                screens.append(self.screen())
            if is_over:
                break
        seen = self._view(screens[-1:] if is_over else screens, self._memory, action)
        before, self._lives = self._lives, ale.lives()
        if self._lives < before and not is_over:
            reward += self._fire()
        ends = ale.game_over(with_truncation=False), ale.game_truncated()
        return GameStep(seen, reward, frame + 1, *ends, self._lives < before, Footage(screens))

    def screen(self) -> np.ndarray:
        return self._ale.getScreenRGB()

    def variables(self) -> dict[str, int]:
        return {"lives": self._ale.lives()}

    def _fire(self) -> float:
        """Games such as Breakout wait for it before each life."""
        presses = self._config.frame_skip if "FIRE" in self._by_name else 0
        return sum(self._ale.act(self._by_name["FIRE"]) for _ in range(presses))
