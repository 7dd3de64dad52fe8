"""Stable-Baselines3's PPO on stable-retro's own env, with RL Zoo's Atari settings.

The game, the actions, the sticky setting and the scoring are retro-dqn's. Its schedules follow
the clock.
"""

import random
import shutil
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import stable_retro
from gymnasium.wrappers import FrameStackObservation
from stable_baselines3 import PPO
from stable_baselines3.common.atari_wrappers import ClipRewardEnv
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import SubprocVecEnv

import retro_dqn
from benchmarks.common import NATURE_FRAMES, Result, spec_of
from benchmarks.race import SUITE, Race
from retro_dqn.agents.players import Player
from retro_dqn.envs.spec import GameSpec
from retro_dqn.envs.views.view import Memory
from retro_dqn.integration.actions import Gamepad
from retro_dqn.integration.saves import split_save
from retro_dqn.records.steps import Episode
from retro_dqn.training.evaluation import score_player

_ENDLESS = 10**9


class SameControls(gymnasium.Wrapper):
    def __init__(self, spec: GameSpec) -> None:
        game, console = spec.integration, spec.integration.rom.console
        # stable-retro wants the ROM in the game's folder, and Atari's core reads it at each reset.
        self._root = tempfile.TemporaryDirectory()
        folder = shutil.copytree(game.folder.path, Path(self._root.name) / game.folder.name)
        (folder / f"rom.{console.extensions[0].lstrip('.')}").write_bytes(game.rom.data)
        stable_retro.data.Integrations.add_custom_path(self._root.name)
        super().__init__(
            stable_retro.make(
                folder.name,
                state=stable_retro.State.NONE,
                inttype=stable_retro.data.Integrations.CUSTOM_ONLY,
                scenario=str(game.scenario_path),
                use_restricted_actions=stable_retro.Actions.ALL,
                render_mode=None,
            )
        )
        # A start that is an input script has no file for stable-retro to read.
        self.env.initial_state = split_save(game.states[0].data)[0]
        self._settings, self._rng = spec.env, random.Random()
        self._pad = Gamepad(spec.actions, console, spec.env.frame_skip)
        self._view = spec.view
        self.action_space = gymnasium.spaces.Discrete(len(spec.actions))
        self.observation_space = gymnasium.spaces.Box(0, 255, spec.frame_shape[1:], np.uint8)

    def close(self) -> None:
        super().close()
        self._root.cleanup()

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self._rng.seed(seed)
        screen, info = self.env.reset()
        self._buttons, self._steps_unrewarded = np.zeros(self.env.action_space.shape, np.uint8), 0
        self._pad.restart()
        for _ in range(self._rng.randint(0, self._settings.idle_frames)):
            screen, *_, info = self.env.step(self._buttons)
        return self._view([screen], Memory(), None)[0], info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        total, screens = 0.0, []
        for _ in range(self._settings.frame_skip):
            buttons = self._pad.next_frame(action)
            if self._rng.random() >= self._settings.sticky:
                self._buttons = buttons
            screen, reward, done, _, info = self.env.step(self._buttons)
            screens.append(screen)
            total += float(reward)
            if done:
                break
        self._steps_unrewarded = 0 if total else self._steps_unrewarded + 1
        is_stuck = self._steps_unrewarded == self._settings.no_progress_steps
        return self._view(screens, Memory(), action)[0], total, done, is_stuck, info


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
    env = ClipRewardEnv(EpisodeForEachLife(SameControls(spec)))
    return FrameStackObservation(env, spec.env.frame_stack)


def make_env_with_our_view(game: str, stall_steps: int | None) -> gymnasium.Env:
    settings = {"env.backend": "serial", "env.no_progress_steps": stall_steps}
    env = retro_dqn.make_env(SUITE[game].game, scenario=SUITE[game].scenario, settings=settings)
    return ClipRewardEnv(EpisodeForEachLife(env))


class Referee(BaseCallback):
    def __init__(self, race: Race, spec: GameSpec) -> None:
        super().__init__()
        self._race, self._spec = race, race.mark.for_scoring(spec)
        self.rounds: list[tuple[float, int]] = []  # of playing and learning: when each began

    def play(self, episodes: int, seed: int) -> Sequence[Episode]:
        def decide(observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            actions = self.model.predict(observations)[0]  # sampled, as RL Zoo scores PPO
            return actions, np.eye(len(self._spec.actions))[actions]

        return score_player(self._spec, Player(decide, 0.001), episodes, seed).episodes

    def _on_step(self) -> bool:
        return not self._race.is_over

    def _on_rollout_start(self) -> None:
        self.rounds.append((self._race.seconds, self.model.num_timesteps))
        self._race.check(self.model.num_timesteps, self.play)


def _train(
    game: str, seed: int, minutes: float | None, has_our_view: bool = False
) -> tuple[Race, Referee]:
    race = Race(SUITE[game], minutes)
    if has_our_view:
        spec = spec_of(game, {})
        make = partial(make_env_with_our_view, game, spec.env.no_progress_steps)
    else:
        spec = spec_of(game, NATURE_FRAMES)
        make = partial(make_env, spec)

    def share_left() -> float:
        return max(1 - race.seconds / race.most_seconds, 0)

    envs = SubprocVecEnv([make] * 8)
    model = PPO(
        "CnnPolicy",
        envs,
        n_steps=128,
        n_epochs=4,
        batch_size=256,
        learning_rate=lambda _: 2.5e-4 * share_left(),
        clip_range=lambda _: 0.1 * share_left(),
        vf_coef=0.5,
        ent_coef=0.01,
        seed=seed,
        device="cpu",
    )
    model.learn(_ENDLESS, referee := Referee(race, spec))
    envs.close()
    return race, referee


def run(game: str, seed: int, minutes: float | None = None, has_our_view: bool = False) -> Result:
    race, referee = _train(game, seed, minutes, has_our_view)
    return race.finish(referee.num_timesteps, referee.play)


def run_on_our_view(game: str, seed: int) -> Result:
    """Only the frames differ, so this tells the view's share from the learner's."""
    return run(game, seed, has_our_view=True)


def speed(game: str, minutes: float) -> Result:
    """Over whole rounds of playing and learning."""
    (began, _), *_, (ended, steps) = _train(game, 1, minutes)[1].rounds
    return {"steps": steps, "steps_per_second": steps / (ended - began)}
