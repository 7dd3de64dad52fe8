"""A person's part in an agent's game: taking pad 1 over from it, or playing pad 2 against it."""

import numpy as np

from retro_dqn.envs.env import Env
from retro_dqn.envs.vector.vector_env import VectorEnv


def _press_for_a_step(env: Env, buttons: np.ndarray) -> None:
    """In place of the next action's."""
    script = env.retro_game.script
    script.clear()
    script.extend([buttons] * env.spec.env.frame_skip)


def _press_second(env: Env, buttons: np.ndarray) -> None:
    env.retro_game.emulator.press_second(buttons)


class Person:
    def __init__(self, envs: VectorEnv, players: int) -> None:
        self._envs, self.is_opponent = envs, players == 2
        self.is_playing = self.is_opponent
        self._is_still_holding = False
        self.steps_played = 0

    def hand_back(self) -> None:
        """What is held at that moment does not take over again."""
        self.is_playing, self._is_still_holding = self.is_opponent, True

    def press(self, buttons: np.ndarray) -> None:
        """Before each step."""
        self._is_still_holding &= bool(buttons.any())
        self.is_playing |= bool(buttons.any()) and not self._is_still_holding
        if self.is_playing:
            self._envs.call(0, _press_second if self.is_opponent else _press_for_a_step, buttons)
            self.steps_played += 1
