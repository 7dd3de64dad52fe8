"""Make a movie from an input script, and play such a script by a folder's rules."""

from pathlib import Path

from retro_dqn.emulation.emulator import Emulator
from retro_dqn.emulation.movie_log import MovieRecorder
from retro_dqn.emulation.scoring import make_scorer
from retro_dqn.integration.inputs import parse_inputs
from retro_dqn.integration.loader import Integration
from retro_dqn.integration.movie import Marks
from retro_dqn.integration.rom import Rom
from retro_dqn.integration.rules import holds
from retro_dqn.integration.state import State
from retro_dqn.workers.pool import run_in_worker

LATE_FRAMES = 480  # a game may show its win only once the next stage has loaded
_SECONDS = 600


def _record(emulator: Emulator, state: State | None, script: str, marks: Marks) -> bytes:
    data = state.data if state else emulator.zeroed_snapshot()
    recorder = MovieRecorder(emulator, data, emulator.rom.path.stem, ())
    emulator.play([emulator.no_buttons, *parse_inputs(script, emulator.console)])
    return recorder.finish(marks).content


def write_movie(path: Path, rom: Rom, state: State | None, script: str, **marks: int) -> Path:
    """As `record` would. With no state it begins at power-on."""
    arguments = state, script, Marks(**marks)
    path.write_bytes(run_in_worker(Emulator, rom, _record, *arguments, seconds=_SECONDS))
    return path


def _won_at(emulator: Emulator, game: Integration, script: str, start: int) -> int | None:
    """The first frame of the movie at which the folder's win holds."""
    inputs = parse_inputs(script + f", wait {LATE_FRAMES}", emulator.console)[max(start - 1, 0) :]
    make_scorer(emulator, game)
    emulator.restore(game.states[0])
    if not start:
        emulator.run_frame()
    first = emulator.read_all()
    for frame in emulator.frames(inputs):
        if game.settings.win and holds(game.settings.win, emulator.read_all(), first):
            return max(start, 1) + frame
    return None


def won_at(game: Integration, script: str, start: int) -> int | None:
    return run_in_worker(Emulator, game.rom, _won_at, game, script, start, seconds=_SECONDS)
