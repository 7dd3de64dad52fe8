"""Step a game a frame at a time, for play by a person."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from retro_dqn.emulation.emulator import Emulator
from retro_dqn.emulation.movie_log import MovieRecorder, Recorded
from retro_dqn.emulation.probe import seconds_for
from retro_dqn.emulation.scoring import Scorer, make_scorer
from retro_dqn.integration.loader import Integration
from retro_dqn.integration.movie import Marks
from retro_dqn.integration.rom import Rom
from retro_dqn.integration.state import State
from retro_dqn.tools.game_files import GameFiles
from retro_dqn.workers.process import WorkerLost, WorkerProcess


@dataclass(frozen=True)
class Frame:
    screen: np.ndarray
    variables: dict[str, int]
    reward: float
    done: bool


class FrameStepper:
    """Runs in a worker process. With no integration, there are no variables and no reward."""

    def __init__(self, rom: Rom, integration: Integration | None) -> None:
        self._emulator = Emulator(rom)
        self._integration = integration
        self._scorer: Scorer | None = None
        self._power_on = State(rom.path, self._emulator.zeroed_snapshot())

    def restart(self, state: State | None, inputs: Sequence[bytes] = (), game: str = "") -> float:
        """And play these inputs. With a `game` to name, all from here on is recorded."""
        emulator, integration, state = self._emulator, self._integration, state or self._power_on
        emulator.restore_verified(state)
        if game:
            variables = integration.variables.values() if integration else ()
            self._recorder = MovieRecorder(emulator, state.data, game, variables)
        emulator.play([emulator.no_buttons, *(np.frombuffer(each, np.uint8) for each in inputs)])
        if integration:
            self._scorer = make_scorer(emulator, integration)
            self._scorer.restart()
        return emulator.frames_per_second

    def advance(self, buttons: np.ndarray) -> Frame:
        emulator = self._emulator
        emulator.play([buttons])
        reward, done = self._scorer.score_frame() if self._scorer else (0.0, False)
        return Frame(emulator.screen(), emulator.read_all(), reward, done)

    def movie(self, marks: Marks) -> Recorded:
        return self._recorder.finish(marks)

    def snapshot(self) -> bytes:
        return self._emulator.zeroed_snapshot()


class Stepper:
    """A FrameStepper from outside. A movie goes back by playing again in a fresh process, since
    some games play on differently from a snapshot, and the movie would then not be what was seen.
    """

    def __init__(self, game_files: GameFiles, start: State | None, records: bool) -> None:
        self._recipe, self._start = (game_files.rom, game_files.integration()), start
        self._game = game_files.name * records
        self._worker = WorkerProcess(FrameStepper, *self._recipe)
        self.frames_per_second = self.call("restart", start, (), self._game)

    def call(self, method: str, *args: Any, frames: int = 0) -> Any:
        return self._worker.call(method, *args, seconds=seconds_for(frames))

    def go_back(self, state: State | None, inputs: list[bytes]) -> None:
        """To a state, and these are the inputs that led to it."""
        if self._game:
            self.close()
            self._worker = WorkerProcess(FrameStepper, *self._recipe)
        way = (self._start, inputs, self._game) if self._game else (state,)
        self.call("restart", *way, frames=len(inputs))

    def movie(self, inputs: list[bytes], marks: Marks) -> Recorded:
        if self._worker.close.alive:
            with suppress(WorkerLost):
                return self.call("movie", marks, frames=len(inputs))
        self.go_back(None, inputs)  # the play outlives its emulator
        return self.call("movie", marks, frames=len(inputs))

    def close(self) -> None:
        self._worker.close()
