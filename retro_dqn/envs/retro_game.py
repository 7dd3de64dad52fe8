"""A console's game: from an action to button presses, and from screens to a frame and a reward."""

import random
from collections import deque
from pathlib import Path
from typing import cast

import numpy as np

from retro_dqn.envs.emulator import Emulator
from retro_dqn.envs.frames import FrameProcessor
from retro_dqn.envs.game import GameStep, Start
from retro_dqn.envs.movie_log import MovieWriter
from retro_dqn.envs.ram import RamReader
from retro_dqn.envs.scoring import make_scorer
from retro_dqn.envs.spec import GameSpec
from retro_dqn.integration.actions import Gamepad
from retro_dqn.integration.rules import holds
from retro_dqn.integration.state import Snapshot, State
from retro_dqn.records.spaces import Action, pack
from retro_dqn.records.steps import Footage

_NO_FRAME = np.zeros(0)


class RetroGame:
    def __init__(self, spec: GameSpec, emulator: Emulator) -> None:
        self.integration, self._env, self.emulator = spec.integration, spec.env, emulator
        self._life = spec.integration.settings.life
        self.screen, self.variables = emulator.screen, emulator.read_all
        self.scorer = make_scorer(emulator, spec.integration)
        self._process = FrameProcessor(spec.env, spec.screen_shape)
        self.pad = Gamepad(spec.actions, emulator.console, spec.env.frame_skip, spec.env.tap)
        self._rng = random.Random()
        self._movie: MovieWriter | None = None
        # Buttons for the coming frames, as from a movie. They replace those of the actions.
        self.script: deque[np.ndarray] = deque()
        self._observed = spec.env.variables or spec.variable_names
        addresses = spec.env.ram_addresses if spec.env.observation == "ram" else None
        self._ram = RamReader(emulator, addresses) if addresses else None

    def reset(self, start: Start) -> np.ndarray:
        if start.seed is not None:
            self._rng.seed(start.seed)
        emulator = self.emulator
        self._close_movie()
        self.script.clear()
        state = start.state or self._rng.choice(self.integration.states)
        self.start_state = cast(State, state)
        emulator.restore(self.start_state)
        for _ in range(
            0 if isinstance(state, Snapshot) else self._rng.randint(0, self._env.idle_frames)
        ):
            emulator.run_frame()
        # From here this is stable-retro's own reset, so a movie replays to the same return.
        if start.movie:
            folder, variables = self.integration.folder, self.integration.variables
            self._movie = MovieWriter(emulator, start.movie, folder, variables.values())
        emulator.run_frame()
        self.scorer.restart()
        self._start_values = emulator.read_all()
        self._lives = emulator.read(self._life) if self._life else 0
        self.pad.restart()
        return self._frame(emulator.screen())

    def resume(self, snapshot: Snapshot, pad_phase: tuple[int, int, int]) -> None:
        """Go back to a snapshot of this episode, with no frame run."""
        self.emulator.restore(snapshot)
        self.scorer.restart()
        self._note_lives()
        self.pad.phase = pad_phase

    def advance(self, action: Action, last_kept: int = 0, is_filmed: bool = False) -> GameStep:
        """A step with no observation, and its last screens or, when filmed, all that it shows."""
        emulator, pad, script, action = self.emulator, self.pad, self.script, int(action)
        screens: list[np.ndarray] = []
        sounds, pressed = list[np.ndarray](), list[np.ndarray]()
        reward, is_scripted, length = 0.0, bool(script), pad.lengths[action]
        # One late button would spoil a sequence.
        sticky = 0 if pad.is_sequence[action] else self._env.sticky
        for frame in range(min(len(script), length) or length):
            buttons = pad.next_frame(action)
            if is_scripted:
                emulator.press(script.popleft())
            elif self._rng.random() >= sticky:
                emulator.press(buttons)
            emulator.run_frame()
            frame_reward, done = self.scorer.score_frame()
            reward += frame_reward
            if is_filmed or frame >= length - last_kept or done:
                screens.append(emulator.screen())
            if is_filmed:
                sounds.append(emulator.sound())
                pressed.append(emulator.buttons)
            if done:
                break
        lost = self._note_lives()
        return GameStep(
            _NO_FRAME, reward, frame + 1, screens, done, False, lost, None, sounds, pressed
        )

    def step(self, action: Action, keep_screens: bool = False) -> GameStep:
        step = self.advance(action, 1 if self._env.pooling == "last" else 2, keep_screens)
        screens = step.screens or [self.screen()]
        previous = screens[-2] if screens[1:] and not step.terminated else None
        return step._replace(frame=self._frame(screens[-1], previous))

    def run_on(self, frames: int) -> Footage:
        """Past the episode's end, with nothing pressed and nothing scored."""
        emulator, screens, sounds = self.emulator, [], []
        self._close_movie()
        emulator.press(emulator.no_buttons)
        for _ in range(frames):
            emulator.run_frame()
            screens.append(emulator.screen())
            sounds.append(emulator.sound())
        return Footage(screens, sounds, [emulator.no_buttons] * frames)

    def _close_movie(self) -> None:
        if self._movie:
            self._movie.close()
            self._movie = None

    def finish(self) -> bool | None:
        self._close_movie()
        win = self.integration.settings.win
        return holds(win, self.variables(), self._start_values) if win else None

    def snapshot(self) -> Snapshot:
        return Snapshot(Path("a snapshot"), self.emulator.snapshot())

    def _frame(self, last: np.ndarray, previous: np.ndarray | None = None) -> np.ndarray:
        if self._ram:
            return self._ram().astype(np.float32)
        if self._env.observation in ("pixels", "ram"):  # while its addresses are being chosen
            return self._process(last, previous)
        values = np.array([*map(self.emulator.read, self._observed)], np.float32)
        if self._env.observation == "variables":
            return values
        return pack(self._process(last, previous), values, len(values))

    def _note_lives(self) -> bool:
        if not self._life:
            return False
        before, self._lives = self._lives, self.emulator.read(self._life)
        return self._lives < before
