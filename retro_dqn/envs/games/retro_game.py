"""A console's game: from an action to button presses, and from screens to a frame and a reward."""

import random
import zlib
from collections import deque
from collections.abc import Hashable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import numpy as np

from retro_dqn.archive.deltas import DeltaCoder
from retro_dqn.emulation.emulator import Emulator
from retro_dqn.emulation.movie_log import MovieRecorder, Recorded
from retro_dqn.emulation.scoring import make_scorer
from retro_dqn.envs.games.counters import Counters, Hits
from retro_dqn.envs.games.game import GameStep, Start
from retro_dqn.envs.games.midgame import Context, Midgame, Totals
from retro_dqn.envs.position import Position, read_position
from retro_dqn.envs.spec import GameSpec
from retro_dqn.envs.views.view import Memory
from retro_dqn.integration.actions import Gamepad, needs_six_buttons
from retro_dqn.integration.rules import holds
from retro_dqn.integration.state import Snapshot, State
from retro_dqn.records.spaces import NO_ACTION, Action
from retro_dqn.records.steps import Footage

_NO_FRAME = np.zeros(0)
_NO_FOOTAGE = Footage([])
_NO_TOTALS = Totals()
_SNAPSHOT = Path("a snapshot")  # in place of a state's file


class RetroGame:
    has_scenes = True

    def __init__(self, spec: GameSpec, emulator: Emulator) -> None:
        self.integration, self._env, self.emulator = spec.integration, spec.env, emulator
        self.screen, self.variables, self.ram = (
            emulator.screen,
            emulator.read_all,
            emulator.ram_array,
        )
        self.scorer = make_scorer(emulator, spec.integration)
        self._counters = Counters(spec.integration, emulator.read, spec.life_name)
        self._sees_whole = spec.env.stretches_screen
        self._view, self._screen_shape = spec.view, spec.screen_shape
        swaps_bytes = emulator.console.swaps_bytes
        self.memory = Memory(
            emulator.ram, emulator.read, swaps_bytes, emulator.byte, emulator.core_state
        )
        self.pad = Gamepad(spec.actions, emulator.console, spec.env.frame_skip, spec.env.tap)
        if needs_six_buttons(spec.actions, emulator.console):
            emulator.plug_pad(has_six_buttons=True)
        self._rng = random.Random()
        self._recorder: MovieRecorder | None = None
        self._movie: Recorded | None = None  # of the last episode that was recorded
        # Buttons for the coming frames, as from a movie. They replace those of the actions.
        self.script: deque[np.ndarray] = deque()

    def _choose_state(self, start: Start) -> State:
        states, self.state_number = self.integration.states, start.state_number or 0
        if start.state:
            return cast(State, start.state)
        if start.state_number is not None and states[1:]:
            self._rng.random()  # stored evaluations replay from a stream that drew this
            self.state_number = start.state_number
        else:
            self.state_number = self._rng.randrange(len(states))
        return states[self.state_number]

    def reset(self, start: Start) -> np.ndarray:
        if start.seed is not None:
            self._rng.seed(start.seed)
        emulator = self.emulator
        self._recorder = emulator.after_frame = None
        self.script.clear()
        state = self.start_state = self._choose_state(start)
        if isinstance(state, Midgame) and state.frame is not None:
            self.resume(state)
            self._last_frame = state.frame
            return state.frame
        emulator.restore(state)
        idle = 0 if isinstance(state, Snapshot) else self._rng.randint(0, self._env.idle_frames)
        for _ in range(idle):
            emulator.run_frame()
        # From here this is stable-retro's own reset, so a movie replays to the same return.
        if start.records:
            data = emulator.zeroed_snapshot() if idle else state.data
            game, variables = self.integration.folder.path.name, self.integration.variables
            self._recorder = MovieRecorder(emulator, data, game, variables.values(), start.players)
        emulator.run_frame()
        screen = self.seen_screen()
        if isinstance(state, Midgame):  # that frame was only for its picture
            emulator.restore(state)
        self.scorer.restart()
        self._counters.restart()
        self._hits = Hits()
        self._start_values: Mapping[str, int] = emulator.read_all()
        self.pad.restart()
        self._last_frame = self._view([screen], self.memory, None)
        return self._last_frame

    def position(self) -> Position | None:
        if not (player := self._env.player):
            return None
        return read_position(player, self.emulator.byte, self._screen_shape)

    def _context(self) -> Context:
        buttons, counts = tuple(self.emulator.buttons.tolist()), self._counters.counts
        script, since_fall = self.scorer.save(), self._hits.frames_since_fall
        return Context(self.pad.phase, buttons, self._start_values, counts, script, since_fall)

    def midgame(
        self, packed: bool, totals: Totals = _NO_TOTALS, earlier: tuple[np.ndarray, ...] = ()
    ) -> Midgame:
        """A packed one takes longer to make, and a small part of the memory."""
        emulator = self.emulator
        data = self._coder.encode(emulator.zeroed_snapshot()) if packed else emulator.snapshot()
        return Midgame(_SNAPSHOT, data, self._context(), packed, totals, self._last_frame, earlier)

    @cached_property
    def _coder(self) -> DeltaCoder:
        return DeltaCoder(self.integration.states[0].data)

    def resume(self, midgame: Midgame) -> None:
        """Go back to a point of play, with no frame run."""
        context, data = midgame.context, midgame.data
        assert context
        data = self._coder.decode(data) if midgame.is_packed else data
        self.emulator.restore(Snapshot(midgame.path, data))
        self.emulator.press(np.array(context.buttons, np.uint8))
        self.scorer.restart(context.script)
        self._counters.restart(context.counts)
        self._hits = Hits(context.frames_since_fall)
        self.pad.phase, self._start_values = context.pad_phase, context.start_values

    def advance(self, action: Action, observes: bool = False, film: bool = False) -> GameStep:
        """A step. It has a frame only if it `observes`."""
        emulator, pad, script, action = self.emulator, self.pad, self.script, int(action)
        footage = Footage([], [], [], []) if film else _NO_FOOTAGE
        reward, correction, life_change, is_hit = 0.0, 0.0, 0, False
        is_scripted = bool(script)
        length = self._env.frame_skip if action == NO_ACTION else pad.lengths[action]
        # One late button would spoil a sequence.
        sticky = 0 if pad.is_sequence[action] else self._env.sticky
        screens, screens_used = list[np.ndarray](), self._view.screens_used if observes else 0
        for frame in range(min(len(script), length) or length):
            buttons = pad.next_frame(action)
            if is_scripted:
                emulator.press(script.popleft())
            elif self._rng.random() >= sticky and buttons is not emulator.buttons:
                emulator.press(buttons)
            emulator.run_frame()
            frame_reward, done = self.scorer.score_frame()
            frame_correction, change = self._counters.follow(done, done and self._has_won())
            reward, correction = reward + frame_reward, correction + frame_correction
            life_change += change
            is_hit |= self._hits.begins(change)
            if frame >= length - screens_used and not done:
                screens.append(self._view.reduced(self.seen_screen()))
            if film:
                self._film(footage)
            if done:
                break
        if screens_used and (done or not screens):  # or a movie ended within the step
            screens = [self._view.reduced(self.seen_screen())]
        seen = _NO_FRAME
        if observes:
            shown = None if action == NO_ACTION else action
            seen = self._last_frame = self._view(screens, self.memory, shown)
        life_lost = is_hit and life_change < 0
        return GameStep(seen, reward, frame + 1, done, False, life_lost, footage, correction)

    def step(self, action: Action, film: bool = False) -> GameStep:
        return self.advance(action, True, film)

    def run_on(self, frames: int) -> Footage:
        """Past the episode's end, with nothing pressed and nothing scored."""
        emulator, footage = self.emulator, Footage([], [], [], [])
        self.close_movie()
        emulator.after_frame = None  # these frames are no part of a movie that is being checked
        emulator.let_go()
        for _ in range(frames):
            emulator.run_frame()
            self._film(footage)
        return footage

    def _film(self, footage: Any) -> None:
        footage.screens.append(self.emulator.screen())
        footage.sounds.append(self.emulator.sound())
        footage.buttons.append(self.emulator.buttons)
        footage.variables.append(self.variables())

    def close_movie(self) -> Recorded | None:
        if self._recorder:
            self._movie, self._recorder = self._recorder.finish(), None
        return self._movie

    def _has_won(self) -> bool | None:
        win = self.integration.settings.win
        return holds(win, self.variables(), self._start_values) if win else None

    def finish(self) -> bool | None:
        self.close_movie()
        return self._has_won()

    def checksum(self) -> Hashable:
        """Of RAM, of what the agent sees, and of what a Lua script remembers."""
        seen = zlib.crc32(self._last_frame.tobytes())
        return self.emulator.ram_checksum(), seen, hash(self.scorer.save())

    def snapshot(self) -> Snapshot:
        return Snapshot(_SNAPSHOT, self.emulator.snapshot())

    def seen_screen(self) -> np.ndarray:
        return self.emulator.screen() if self._sees_whole else self.emulator.unstretched_screen()
