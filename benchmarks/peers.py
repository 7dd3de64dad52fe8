"""Stable-Baselines3 on stable-retro's own env, with RL Zoo's Atari settings.

The game, the actions, the sticky setting and the scoring are retro-dqn's. DQN's warm-up and
exploration are shortened to suit the time, and PPO's schedules follow the clock.
"""

import random
import statistics
import time
from functools import partial
from typing import Any

import gymnasium
import numpy as np
import stable_retro
from gymnasium.wrappers import FrameStackObservation
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.atari_wrappers import ClipRewardEnv
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

from benchmarks.common import CURVE_SECONDS, NATURE_FRAMES, Result, fresh_score, spec_of
from retro_dqn.agents.players import Player
from retro_dqn.envs.frames import FrameProcessor
from retro_dqn.envs.spec import GameSpec
from retro_dqn.integration.actions import Gamepad

_WARMUP_STEPS, _EXPLORING_STEPS, _ENDLESS = 2_000, 10_000, 10**9


class SameControls(gymnasium.Wrapper):
    def __init__(self, spec: GameSpec) -> None:
        folder = spec.integration.folder.path
        stable_retro.data.Integrations.add_custom_path(str(folder.parent))
        kind, actions = stable_retro.data.Integrations.CUSTOM_ONLY, stable_retro.Actions.ALL
        super().__init__(
            stable_retro.make(
                folder.name, inttype=kind, use_restricted_actions=actions, render_mode=None
            )
        )
        console = spec.integration.rom.console
        self._settings, self._rng = spec.env, random.Random()
        self._pad = Gamepad(spec.actions, console, spec.env.frame_skip)
        self._process = FrameProcessor(spec.env, spec.screen_shape)
        self.action_space = gymnasium.spaces.Discrete(len(spec.actions))
        self.observation_space = gymnasium.spaces.Box(0, 255, spec.frame_shape[1:], np.uint8)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self._rng.seed(seed)
        screen, info = self.env.reset()
        self._buttons, self._steps_unpaid = np.zeros(self.env.action_space.shape, np.uint8), 0
        self._pad.restart()
        for _ in range(self._rng.randint(0, self._settings.idle_frames)):
            screen, *_, info = self.env.step(self._buttons)
        return self._process(screen)[0], info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        total, screen = 0.0, None
        for _ in range(self._settings.frame_skip):
            buttons = self._pad.next_frame(action)
            if self._rng.random() >= self._settings.sticky:
                self._buttons = buttons
            previous = screen
            screen, reward, done, _, info = self.env.step(self._buttons)
            total += float(reward)
            if done:
                break
        self._steps_unpaid = 0 if total else self._steps_unpaid + 1
        is_stuck = self._steps_unpaid == self._settings.no_progress_steps
        return self._process(screen, previous)[0], total, done, is_stuck, info


class EpisodeForEachLife(gymnasium.Wrapper):
    """RL Zoo's life-loss endings, for a game with a `lives` variable."""

    _lives, _goes_on_from = 0, None

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        if self._goes_on_from is not None:
            return self._goes_on_from, {}
        self._lives = 0
        return self.env.reset(**options)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        frame, reward, done, truncated, info = self.env.step(action)
        before, self._lives = self._lives, info.get("lives", 0)
        lost_one = self._lives < before and not (done or truncated)
        self._goes_on_from = frame if lost_one else None
        return frame, reward, done or lost_one, truncated, info


def make_env(spec: GameSpec) -> gymnasium.Env:
    env = ClipRewardEnv(EpisodeForEachLife(Monitor(SameControls(spec))))
    return FrameStackObservation(env, spec.env.frame_stack)


class Clock(BaseCallback):
    def __init__(self, minutes: float, warmup_steps: int) -> None:
        super().__init__()
        self._began, self._limit, self._warmup_steps = time.monotonic(), 60 * minutes, warmup_steps
        self.points: list[tuple[int, int, float | None]] = []
        self._warm_at: tuple[float, int] | None = None
        self.steps_per_second = 0.0

    def share_left(self) -> float:
        return max(1 - (time.monotonic() - self._began) / self._limit, 0)

    def _on_step(self) -> bool:
        seconds, steps = time.monotonic() - self._began, self.num_timesteps
        if seconds >= CURVE_SECONDS * (len(self.points) + 1):
            returns = [episode["r"] for episode in self.model.ep_info_buffer or []]
            self.points.append((round(seconds), steps, statistics.fmean(returns or [0])))
        return seconds < self._limit

    def _on_rollout_start(self) -> None:
        """Speed is taken over whole rounds of playing and learning."""
        now, steps = time.monotonic(), self.model.num_timesteps
        if self._warm_at:
            self.steps_per_second = (steps - self._warm_at[1]) / (now - self._warm_at[0])
        elif steps >= self._warmup_steps:
            self._warm_at = (now, steps)


def _dqn(spec: GameSpec, clock: Clock) -> DQN:
    return DQN(
        "CnnPolicy",
        DummyVecEnv([partial(make_env, spec)]),
        buffer_size=100_000,
        learning_rate=1e-4,
        batch_size=32,
        learning_starts=_WARMUP_STEPS,
        target_update_interval=1000,
        train_freq=4,
        exploration_fraction=_EXPLORING_STEPS / _ENDLESS,
        exploration_final_eps=0.01,
        seed=1,
        device="cpu",
    )


def _ppo(spec: GameSpec, clock: Clock) -> PPO:
    return PPO(
        "CnnPolicy",
        SubprocVecEnv([partial(make_env, spec)] * 8),
        n_steps=128,
        n_epochs=4,
        batch_size=256,
        learning_rate=lambda _: 2.5e-4 * clock.share_left(),
        clip_range=lambda _: 0.1 * clock.share_left(),
        vf_coef=0.5,
        ent_coef=0.01,
        seed=1,
        device="cpu",
    )


def train(algorithm: str, game: str, minutes: float, scored: bool = True) -> Result:
    clock = Clock(minutes, _WARMUP_STEPS if algorithm == "dqn" else 0)
    spec = spec_of(game, NATURE_FRAMES)
    model = (_dqn if algorithm == "dqn" else _ppo)(spec, clock)
    model.learn(_ENDLESS, clock)
    result: Result = {"steps": model.num_timesteps, "steps_per_second": clock.steps_per_second}
    model.get_env().close()
    if not scored:
        return result

    def decide(observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # As RL Zoo scores them: DQN greedily, and PPO by sampling.
        actions = model.predict(observations, deterministic=algorithm == "dqn")[0]
        return actions, np.eye(len(spec.actions))[actions]

    return result | fresh_score(spec, Player(decide, 0.001)) | {"curve": clock.points}
