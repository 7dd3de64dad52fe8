"""The one pipeline from an action to a frame and a reward, for training and playing alike."""

import random
from pathlib import Path

import numpy as np

from retro_dqn.envs.emulator import Emulator
from retro_dqn.envs.frames import FrameProcessor
from retro_dqn.envs.scoring import make_scorer
from retro_dqn.envs.spec import GameSpec
from retro_dqn.errors import FileError
from retro_dqn.integration.actions import Gamepad
from retro_dqn.integration.rules import holds
from retro_dqn.records import TRUNCATIONS, Ending, Episode, Step

_LARGEST_REWARD = 1e30  # sums of these still fit a float32


class Game:
    def __init__(self, spec: GameSpec) -> None:
        self._spec, self._env = spec, spec.env
        self._life = spec.integration.settings.life
        self.emulator = Emulator(spec.integration.rom)
        self._scorer = make_scorer(self.emulator, spec.integration)
        self._process = FrameProcessor(spec.env, spec.screen_shape)
        self._pad = Gamepad(spec.actions, self.emulator.console, spec.env.frame_skip, spec.env.tap)
        self._random = random.Random()

    def reset(self, seed: int | None = None, movie: Path | None = None) -> np.ndarray:
        """Begin an episode and return its first frame. With no seed, the last one runs on."""
        if seed is not None:
            self._random.seed(seed)
        emulator = self.emulator
        emulator.stop_movie()
        emulator.restore(self._random.choice(self._spec.integration.states))
        for _ in range(self._random.randint(0, self._env.idle_frames)):
            emulator.run_frame()
        # From here this is stable-retro's own reset, so a movie replays to the same return.
        if movie:
            emulator.start_movie(movie, self._spec.integration.folder.path.name)
        emulator.run_frame()
        self._scorer.restart()
        self._start_values = emulator.read_all()
        self._lives = emulator.read(self._life) if self._life else 0
        self._pad.restart()
        self._steps = self._steps_unpaid = 0
        self._return = 0.0
        return self._process(emulator.screen())

    def step(self, action: int, keep_screens: bool = False) -> tuple[np.ndarray, Step]:
        emulator, env = self.emulator, self._env
        first_kept = 0 if keep_screens else env.frame_skip - (1 if env.pooling == "last" else 2)
        screens: list[np.ndarray] = []
        reward = 0.0
        for frame in range(env.frame_skip):
            buttons = self._pad.next_frame(action)
            if self._random.random() >= env.sticky:
                emulator.press(buttons)
            emulator.run_frame()
            frame_reward, done = self._scorer.score_frame()
            reward += frame_reward
            if frame >= first_kept or done:
                screens.append(emulator.screen())
            if done:
                break

        self._steps += 1
        self._return += reward
        self._steps_unpaid = 0 if reward else self._steps_unpaid + 1
        life_lost = self._note_lives()
        episode = self._ended_episode(done)
        previous = screens[-2] if len(screens) > 1 and not done else None
        return self._process(screens[-1], previous), Step(
            reward=reward,
            learning_reward=self._learning_reward(reward, life_lost),
            terminated=done,
            truncated=episode is not None and episode.ending in TRUNCATIONS,
            life_lost=life_lost,
            frames=frame + 1,
            episode=episode,
            screens=screens if keep_screens else None,
        )

    def _note_lives(self) -> bool:
        if not self._life:
            return False
        before, self._lives = self._lives, self.emulator.read(self._life)
        return self._lives < before

    def _learning_reward(self, raw: float, life_lost: bool) -> float:
        shaping = self._spec.reward
        reward = raw * shaping.scale
        if shaping.clip:
            reward = min(max(reward, -shaping.clip), shaping.clip)
        reward -= life_lost * shaping.life_loss_penalty
        if not (abs(raw) < _LARGEST_REWARD and abs(reward) < _LARGEST_REWARD):
            raise FileError(
                self._spec.integration.scenario_path,
                f"a step's reward was {raw:g}, and {reward:g} to learn from: too large to use. "
                "Lower the scenario's numbers, or reward.scale.",
            )
        return reward

    def _ended_episode(self, done: bool) -> Episode | None:
        ending: Ending
        if done:
            ending = "done"
        elif self._steps >= self._env.max_steps:
            ending = "step_cap"
        elif self._steps_unpaid == self._env.no_progress_steps:
            ending = "no_progress"
        else:
            return None
        self.emulator.stop_movie()
        win = self._spec.integration.settings.win
        won = holds(win, self.emulator.read_all(), self._start_values) if win else None
        if done and win:
            ending = "won" if won else "lost"
        return Episode(self._return, self._steps, ending, won)
