"""Any Gymnasium environment, with a game's frames and steps."""

import math
import os
import pickle
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from retro_dqn.envs.frames import FrameProcessor
from retro_dqn.envs.game import GameStep, Start
from retro_dqn.envs.spec import GymSpec
from retro_dqn.errors import UserError
from retro_dqn.records.spaces import Action, ActionSpace, is_vector

MOST_ACTIONS = 256
_SMALLEST_PICTURE_SIDE = 32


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
    try:
        return gymnasium.make(spec, disable_env_checker=True, **options)
    except (gymnasium.error.Error, ImportError) as error:
        raise UserError(f"{spec.id} cannot be made: {error}") from None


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
    shape: tuple[int, ...]  # of a picture [height, width, ...], or of all else as one vector
    frames_per_second: float


class Describer:
    """Runs in a worker, since making or drawing an environment can crash."""

    def __init__(self, name: str, registration: bytes, is_atari: bool) -> None:
        self._name, self._recipe = name, (registration, is_atari)
        self._env = make(registration, is_atari)

    def describe(self) -> Description:
        env = self._env
        seen, shape = env.observation_space, env.observation_space.shape or ()
        is_picture = (
            seen.dtype == np.uint8
            and (len(shape) == 2 or shape[2:] in ((1,), (3,)))
            and min(shape[:2]) >= _SMALLEST_PICTURE_SIDE
        )
        if not seen.is_np_flattenable:
            raise UserError(f"{self._name} shows {seen}. Wrap it to show one of a fixed size.")
        return Description(
            _action_space(env, self._name),
            shape if is_picture else (spaces.flatdim(seen),),
            float(env.metadata.get("render_fps") or 30),
        )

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


class GymGame:
    """A step is the environment's own, with no skipped frames, sticky actions or idle start."""

    def __init__(self, spec: GymSpec) -> None:
        options = {"render_mode": "rgb_array"} if spec.screen_shape else {}
        self._env = make(spec.registration, False, **options)
        self._sides, shape = _sides(self._env.action_space), self._env.observation_space.shape
        self._process = (
            None if is_vector(spec.frame_shape) else FrameProcessor(spec.env, shape or ())
        )
        self._info: dict[str, Any] = {}

    def reset(self, start: Start) -> np.ndarray:
        observation, self._info = self._env.reset(seed=start.seed, options=start.options)
        return self._frame(observation)

    def step(self, action: Action, keep_screens: bool = False) -> GameStep:
        observation, reward, done, timed_out, self._info = self._env.step(self._its_own(action))
        screens = [self.screen()] if keep_screens else []
        return GameStep(self._frame(observation), float(reward), 1, screens, bool(done), timed_out)

    def screen(self) -> np.ndarray:
        return np.array(self._env.render(), np.uint8)

    def snapshot(self) -> None:
        pass

    def variables(self) -> dict[str, int]:
        return {}

    def _its_own(self, action: Action) -> Any:
        space = self._env.action_space
        if isinstance(space, spaces.Discrete):
            return int(space.start + action)
        parts = np.unravel_index(action, self._sides) if self._sides else action
        return np.array(parts, space.dtype).reshape(space.shape or ()) + getattr(space, "start", 0)

    def _frame(self, observation: Any) -> np.ndarray:
        if self._process is None:
            return np.asarray(spaces.flatten(self._env.observation_space, observation), np.float32)
        picture = np.atleast_3d(observation)
        return self._process(picture.repeat(3 // picture.shape[2], axis=2))

    def finish(self) -> bool | None:
        return bool(self._info["is_success"]) if "is_success" in self._info else None
