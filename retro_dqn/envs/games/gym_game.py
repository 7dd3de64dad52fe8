"""Any Gymnasium environment, with a game's frames and steps."""

import math
import os
import pickle
from dataclasses import dataclass, replace
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import TimeLimit

from retro_dqn.config.hooks import calling
from retro_dqn.envs.games.game import Game, GameStep, Start
from retro_dqn.envs.games.old_gym import OldGymAdapter
from retro_dqn.envs.spec import GymSpec
from retro_dqn.envs.views.layouts import Layout, holds_a_picture, layout_of
from retro_dqn.envs.views.view import Memory
from retro_dqn.errors import EnvFailure, UserError
from retro_dqn.records.spaces import Action, ActionSpace, is_vector
from retro_dqn.records.steps import Footage

MOST_ACTIONS = 256


def make(registration: bytes, is_atari: bool, **options: Any) -> gymnasium.Env:
    spec = pickle.loads(registration)
    # pygame would look for a screen and a sound card, and greet in every worker.
    os.environ.update(
        SDL_VIDEODRIVER="dummy", SDL_AUDIODRIVER="dummy", PYGAME_HIDE_SUPPORT_PROMPT="1"
    )
    if is_atari:
        from ale_py import ALEInterface, LoggerMode

        ALEInterface.setLoggerMode(LoggerMode.Error)
        options |= {"frameskip": 1, "obs_type": "rgb"}
    # Gymnasium's own wrappers know only today's interface, so they go outside ours.
    bare = replace(spec, max_episode_steps=None, order_enforce=False)
    with calling(spec.id):
        try:
            env: gymnasium.Env = OldGymAdapter(
                gymnasium.make(bare, disable_env_checker=True, **options)
            )
        except (gymnasium.error.Error, ImportError) as error:
            raise UserError(f"{spec.id} cannot be made: {error}") from None
    return TimeLimit(env, spec.max_episode_steps) if spec.max_episode_steps else env


def _sides(space: spaces.Space) -> tuple[int, ...] | None:
    """For each part of a choice, how many values it has."""
    if isinstance(space, spaces.Discrete):
        return (int(space.n),)
    if isinstance(space, spaces.MultiDiscrete):
        return tuple(space.nvec.ravel().tolist())
    return (2,) * math.prod(space.shape) if isinstance(space, spaces.MultiBinary) else None


def _action_space(env: gymnasium.Env, name: str) -> ActionSpace:
    space, sides = env.action_space, _sides(env.action_space)
    if sides and math.prod(sides) <= MOST_ACTIONS:
        meanings: list[str] = getattr(env.unwrapped, "get_action_meanings", list)()
        numbered = ["+".join(map(str, parts)) for parts in np.ndindex(sides)]
        return ActionSpace(meanings if len(set(meanings)) == len(numbered) else numbered)
    if isinstance(space, spaces.Box) and space.is_bounded() and space.low.size <= MOST_ACTIONS:
        bounds = list(zip(space.low.ravel().tolist(), space.high.ravel().tolist(), strict=True))
        return ActionSpace([str(number) for number in range(len(bounds))], bounds)
    raise UserError(
        f"{name} takes actions from {space}. Wrap it to take up to {MOST_ACTIONS} choices, or a "
        f"bounded Box of up to {MOST_ACTIONS} numbers."
    )


@dataclass(frozen=True)
class Description:
    actions: ActionSpace
    observations: str
    features: int  # as one vector
    layout: Layout | None
    holds_a_picture: bool
    frames_per_second: float


class Describer:
    """Runs in a worker, since making or drawing an environment can crash."""

    def __init__(self, name: str, registration: bytes, is_atari: bool) -> None:
        self._name, self._recipe = name, (registration, is_atari)
        self._env = make(registration, is_atari)

    def describe(self) -> Description:
        env = self._env
        with calling(self._name):
            seen, actions = env.observation_space, _action_space(env, self._name)
            if not seen.is_np_flattenable:
                raise UserError(f"{self._name} observes {seen}. Wrap it to give a fixed size.")
            rate = float(env.metadata.get("render_fps") or 30)
        pictures = layout_of(seen), holds_a_picture(seen)
        return Description(actions, f"{seen!s:.200}", spaces.flatdim(seen), *pictures, rate)

    def screen_shape(self) -> tuple[int, ...]:
        if "rgb_array" not in self._env.metadata.get("render_modes", ()):
            return ()
        try:
            env = make(*self._recipe, render_mode="rgb_array")
            env.reset(seed=0)
            shape = np.shape(np.array(env.render()))
        except Exception:  # training needs no pictures, whatever stands in their way
            return ()
        return shape if shape[2:] == (3,) else ()


def _fits(given: np.ndarray, space: spaces.Box, layout: Layout | None) -> bool:
    """Axes of length 1 aside. Fractions up to 1 in a picture of bytes would all be black."""
    if [n for n in given.shape if n != 1] != [n for n in space.shape if n != 1]:
        return False
    if layout and layout.is_uint8 != (given.dtype == np.uint8) and layout.bounds != (0, 255):
        return bool(given.max() <= 1)
    return not (layout and layout.is_uint8 and given.dtype.kind == "f" and 0 < given.max() <= 1)


class GymGame(Game):
    """A step is the environment's own, with no skipped frames, sticky actions or idle start."""

    def __init__(self, spec: GymSpec) -> None:
        options = {"render_mode": "rgb_array"} if spec.screen_shape else {}
        self._env = make(spec.registration, False, **options)
        self._name, self._sides = spec.name, _sides(self._env.action_space)
        self._space = self._env.observation_space
        self._layout = None if is_vector(spec.frame_shape) else layout_of(self._space)
        self._view = spec.view
        self._info: dict[str, Any] = {}

    def reset(self, start: Start) -> np.ndarray:
        with calling(self._name):
            observation, self._info = self._env.reset(seed=start.seed, options=start.options)
            return self._frame(observation, None)

    def step(self, action: Action, film: bool = False) -> GameStep:
        with calling(self._name):
            observation, reward, done, cut, self._info = self._env.step(self._native_action(action))
            frame, reward = self._frame(observation, action), float(np.asarray(reward).item())
            footage = Footage([self.screen()] if film else [])
            return GameStep(frame, reward, 1, done, cut, footage=footage)

    def screen(self) -> np.ndarray:
        return np.array(self._env.render(), np.uint8)

    def _native_action(self, action: Action) -> Any:
        space = self._env.action_space
        if isinstance(space, spaces.Discrete):
            return int(space.start + action)
        parts = np.unravel_index(action, self._sides) if self._sides else action
        return np.array(parts, space.dtype).reshape(space.shape or ()) + getattr(space, "start", 0)

    def _frame(self, observation: Any, action: Action | None) -> np.ndarray:
        space, layout = self._space, self._layout
        if isinstance(space, spaces.Box) and not _fits(np.asarray(observation), space, layout):
            given = np.asarray(observation)
            raise EnvFailure(
                f"{self._name} gave {given.dtype} of shape {given.shape}, and its "
                f"observation_space is {space.dtype} of shape {space.shape}. Make the two agree."
            )
        seen = observation if layout else spaces.flatten(space, observation)
        frame = self._view([np.asarray(seen)], Memory(), action)
        if not (layout or np.isfinite(frame).all()):
            raise EnvFailure(f"{self._name} gave nan or inf in an observation. Give numbers.")
        return frame

    def finish(self) -> bool | None:
        return bool(self._info["is_success"]) if "is_success" in self._info else None
