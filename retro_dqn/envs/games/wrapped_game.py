"""A game inside a user's Gymnasium wrappers, which see single frames and the raw reward."""

import io
import marshal
import pickle
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from types import CodeType
from typing import Any

import cloudpickle
import gymnasium
import numpy as np
from gymnasium import spaces

from retro_dqn.config.hooks import HookError, Wrapper, calling, is_users_file
from retro_dqn.envs.games import gym_spaces
from retro_dqn.envs.games.game import Game, GameStep, Start
from retro_dqn.envs.spec import Spec
from retro_dqn.envs.views.layouts import holds_a_picture
from retro_dqn.records.spaces import NO_ACTION, Action, frame_dtype, pack, unpack
from retro_dqn.records.steps import Footage

_HOOK = "A wrapper"


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, CodeType):  # cloudpickle drops the file name that a traceback needs
            return marshal.loads, (marshal.dumps(obj),)
        return super().reducer_override(obj)


def pickle_code(value: Any) -> bytes:
    _Pickler(pickled := io.BytesIO()).dump(value)
    return pickled.getvalue()


def pickle_wrappers(wrappers: Sequence[Wrapper]) -> bytes:
    """By value, so that no worker imports the user's module and, with it, torch."""
    names = {getattr(getattr(w, "func", w), "__module__", "") for w in wrappers} - {"__main__"}
    modules = [sys.modules[name] for name in names if name in sys.modules]
    with ExitStack() as registered:
        for module in modules:
            if is_users_file(getattr(module, "__file__", None) or "<frozen>"):
                cloudpickle.register_pickle_by_value(module)
                registered.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            return pickle_code(wrappers)
        except Exception as error:
            raise HookError(
                f"wrappers: cannot be sent to the workers ({error}). Open files and locks inside "
                "the wrapper's __init__."
            ) from None


class _Inner(gymnasium.Env):
    """The game as the wrappers see it. It keeps the steps that they take."""

    def __init__(self, game: Game, spec: Spec) -> None:
        self._game, self._actions, self._variables = game, spec.action_space, spec.packed_variables
        self.action_names, self.get_ram = spec.action_names, game.ram
        self.action_space = gym_spaces.action_space(self._actions)
        self.observation_space = gym_spaces.observation_space(spec.frame_shape, self._variables)
        self.start, self.film = Start(), False
        self.has_action = True  # a movie's step may have none, which no wrapper expects
        self.steps: list[GameStep] = []

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        start, self.start = self.start._replace(options=options), Start()
        return unpack(self._game.reset(start), self._variables), self._game.variables()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        action = gym_spaces.checked_actions(action, self._actions)
        step = self._game.step(action if self.has_action else NO_ACTION, self.film)
        self.steps.append(step)
        observation, info = unpack(step.frame, self._variables), self._game.variables()
        return observation, step.reward, step.terminated, step.timed_out, info


class WrappedGame:
    def __init__(self, game: Game, spec: Spec, wrappers: bytes) -> None:
        """`spec` is the bare game's."""
        self.bare, self.ram = game, game.ram
        self.screen, self.variables, self.finish = game.screen, game.variables, game.finish
        self.has_scenes, self.position = game.has_scenes, game.position
        self._variables = spec.packed_variables
        self._env: gymnasium.Env
        self._env = self._inner = _Inner(game, spec)
        with calling(_HOOK):
            for wrapper in pickle.loads(wrappers):
                self._env = wrapper(self._env)
                if not isinstance(self._env, gymnasium.Env):
                    raise HookError(f"wrappers: {wrapper!r} gave no gymnasium.Env. Return one.")
            self._space = self._env.observation_space
        if self._env.action_space != self._inner.action_space:
            raise HookError(
                f"wrappers: change the actions to {self._env.action_space}. Keep them, and choose "
                "a game's actions with env.actions."
            )
        self._pixels = self._space["pixels"] if self._variables else self._space  # type: ignore[index]
        self._axis = gym_spaces.channel_axis(self._pixels)
        if self._axis is None and (
            self._variables or len(self._pixels.shape or ()) > 1 or holds_a_picture(self._pixels)
        ):
            raise HookError(
                f"wrappers: observe {self._pixels}. Give a vector, or a uint8 picture [channel, "
                "height, width], which the network scales itself."
            )

    def _as_frame(self, observation: Any) -> np.ndarray:
        seen = observation["pixels"] if self._variables else observation
        space = self._pixels
        if isinstance(space, spaces.Box) and (
            np.shape(seen) != space.shape or (self._axis is not None and seen.dtype != np.uint8)
        ):
            raise HookError(
                f"wrappers: gave {np.asarray(seen).dtype} of shape {np.shape(seen)}, and their "
                f"observation_space is {space.dtype} of shape {space.shape}. Make the two agree."
            )
        if self._axis is None:
            return np.asarray(spaces.flatten(space, seen), frame_dtype((1,)))
        picture = gym_spaces.channels_first(seen, self._axis)
        return (
            pack(picture, observation["variables"], self._variables) if self._variables else picture
        )

    def reset(self, start: Start) -> np.ndarray:
        self._inner.start = start
        with calling(_HOOK):
            return self._as_frame(
                self._env.reset(seed=start.seed and start.seed % 2**31, options=start.options)[0]
            )

    def step(self, action: Action, film: bool = False) -> GameStep:
        self._inner.film, self._inner.steps = film, []
        self._inner.has_action = bool(np.ndim(action) or action != NO_ACTION)
        with calling(_HOOK):
            given = action if np.ndim(action) else max(int(action), 0)
            observation, reward, terminated, truncated, _ = self._env.step(given)
            frame, reward = self._as_frame(observation), float(reward)
        steps = self._inner.steps
        parts: Any = ([item for step in steps for item in step.footage[n]] for n in range(4))
        raw = sum(step.reward for step in steps)
        return GameStep(
            frame,
            raw,
            sum(step.frame_count for step in steps),
            bool(terminated),
            bool(truncated),
            any(step.life_lost for step in steps),
            Footage(*parts),
            sum(step.correction for step in steps) if reward == raw else 0.0,
            reward,
        )
