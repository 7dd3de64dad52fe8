"""A game as a Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete

from retro_dqn.envs.game import Start
from retro_dqn.envs.spec import Spec
from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.errors import UserError
from retro_dqn.records.spaces import is_vector
from retro_dqn.records.steps import Episode


class GameEnv(gymnasium.Env[np.ndarray, Any]):
    """Pays the raw scenario reward, and puts the variables of data.json in `info`.

    The emulator has a process of its own, so any number of these can be open at once.
    """

    def __init__(self, game: Spec, render_mode: str | None = None) -> None:
        if render_mode not in (None, "rgb_array"):
            raise UserError(
                "render_mode is None or 'rgb_array'. For a window: retro-dqn play --render"
            )
        if render_mode:
            game.require_screen("render_mode")
        self.render_mode = render_mode
        steps_per_second = game.frames_per_second / game.env.frame_skip
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": steps_per_second}
        self.action_names = game.action_names
        self.action_space = (
            Box(*np.array(bounds, np.float32).T)
            if (bounds := game.action_space.bounds)
            else Discrete(len(game.action_names))
        )
        shape = game.observation_shape
        self.observation_space = (
            Box(-np.inf, np.inf, shape) if is_vector(shape) else Box(0, 255, shape, np.uint8)
        )
        self.episode: Episode | None = None  # once it has ended
        self._envs = VectorEnv(game, 1)
        self._has_begun = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._envs.reset({0: Start(int(self.np_random.integers(2**63)))})
        self._has_begun, self.episode = True, None
        return self._envs.observations[0].copy(), self._envs.variables(0)

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if not self._has_begun:
            raise gymnasium.error.ResetNeeded("Call reset() before step().")
        if isinstance(space := self.action_space, Box):
            action = np.reshape(action, space.shape).clip(space.low, space.high)
        elif 0 <= action < len(self.action_names):
            action = int(action)
        else:
            raise ValueError(f"The actions are 0 to {len(self.action_names) - 1}, not {action}.")
        steps = self._envs.step([0], action)
        self.episode = steps.episodes.get(0)
        info: dict[str, Any] = self._envs.variables(0)
        if self.episode and self.episode.won is not None:
            info.setdefault("is_success", self.episode.won)
        result = steps.results[0]
        ends = bool(result["terminated"]), bool(result["truncated"])
        return self._envs.observations[0].copy(), float(result["reward"]), *ends, info

    def render(self) -> Any:
        return self._envs.screen(0) if self.render_mode else None

    def close(self) -> None:
        self._envs.close()
