"""From a user's movies to the finder's recordings, and from a won episode to a folder's movie."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from retro_dqn.emulation.emulator import Emulator, read_movie_buttons
from retro_dqn.emulation.movie_log import MovieRecorder
from retro_dqn.emulation.movie_timing import with_timing
from retro_dqn.emulation.probe import seconds_for
from retro_dqn.errors import FileError, UserError
from retro_dqn.experiments.control import direction_axes, movement
from retro_dqn.experiments.inputs import confirming_buttons
from retro_dqn.experiments.tracer import Tracer
from retro_dqn.finder.rules import Rules
from retro_dqn.finder.traces.recordings import Recording
from retro_dqn.integration.movie import Movie, check_movie_fits, read_movie
from retro_dqn.integration.rom import Rom
from retro_dqn.integration.rules import holds
from retro_dqn.integration.schema import Condition, Variable
from retro_dqn.integration.state import Snapshot
from retro_dqn.tools.states.from_movie import state_in_movie
from retro_dqn.workers.pool import run_in_worker

log = logging.getLogger("retro_dqn")

MOST_MOVIES = 16
MOST_MINUTES = 20  # of each, from the start to the win
_LEAST_FRAMES = 60
_PAST_THE_MARK_FRAMES = 60  # a key may be pressed as the last blow is on its way
_LOOK_EVERY_FRAMES = 32
_MOST_MENU_FRAMES = 3 * 3600


@dataclass(frozen=True)
class Movies:
    """`start` and `won` are seconds of the first, in place of its marks."""

    paths: Sequence[Path]
    start: float | None = None
    won: float | None = None


def _past_the_menus(emulator: Emulator, movie: Movie, buttons: np.ndarray) -> int:
    """The frame at which play begins, if START led there. A movie that begins in play gives 0."""
    console = emulator.console
    starts = buttons[:_MOST_MENU_FRAMES, console.buttons.index(confirming_buttons(console)[0])]
    if not starts.any():
        return 0
    emulator.restore_verified(movie.state)
    tracer = Tracer(emulator)
    for frame in range(0, len(starts) - _LEAST_FRAMES, _LOOK_EVERY_FRAMES):
        snapshot = tracer.snapshot()
        moves = (movement(tracer, snapshot, axis) for axis in direction_axes(console))
        if any(move and move.glides for move in moves):
            return frame if starts[:frame].any() else 0
        tracer.restore(snapshot)
        tracer.play(buttons[frame : frame + _LOOK_EVERY_FRAMES])
    return 0


def _cut(emulator: Emulator, movie: Movie, start: float | None, won: float | None) -> Recording:
    buttons, rate = read_movie_buttons(movie, len(emulator.no_buttons)), emulator.frames_per_second
    for flag, seconds in (("--start", start), ("--won", won)):
        if seconds is not None and not seconds <= math.ceil(len(buttons) / rate):
            length = f"lasts {len(buttons) / rate:.1f} seconds"
            raise FileError(movie.path, f"{length}. Give an earlier {flag}.")
    first = movie.marks.start if start is None else round(start * rate)
    first = _past_the_menus(emulator, movie, buttons) if first is None else first
    mark = movie.marks.won if won is None else round(won * rate)
    last = len(buttons) if mark is None else min(mark, len(buttons))
    if not _LEAST_FRAMES <= last - first <= MOST_MINUTES * 60 * rate:
        raise FileError(
            movie.path,
            f"has its start at second {first / rate:.1f}, and its win or its end at "
            f"{last / rate:.1f}. Give --start and --won from a second to {MOST_MINUTES} minutes "
            "apart.",
        )
    emulator.restore_verified(movie.state)
    emulator.play(buttons[:first])
    state = Snapshot(movie.path, emulator.zeroed_snapshot()) if first else movie.state
    inputs = buttons[first : last + _PAST_THE_MARK_FRAMES]
    if not inputs.any():
        raise FileError(movie.path, "has no button pressed after its start. Record some play.")
    return Recording(state, inputs, first / rate, None if mark is None else last - first)


def _read(rom: Rom, path: Path, start: float | None, won: float | None) -> Recording:
    movie = read_movie(path.expanduser())
    movie.require_one_player()
    check_movie_fits(movie, rom, movie.game.removesuffix("-v0"))
    movie, seconds = with_timing(movie, rom, None), seconds_for(movie.most_frames)
    state_in_movie(rom, movie)  # which refuses one that falls out of step, or crashes the emulator
    return run_in_worker(Emulator, rom, _cut, movie, start, won, seconds=seconds)


def read_recordings(rom: Rom, movies: Movies) -> list[Recording]:
    if len(movies.paths) > MOST_MOVIES:
        raise UserError(f"--play: give at most {MOST_MOVIES} recordings.")
    first = _read(rom, movies.paths[0], movies.start, movies.won)
    log.info("Play starts at second %.1f of %s.", first.first_second, movies.paths[0])
    return [first, *(_read(rom, path, None, None) for path in movies.paths[1:])]


def _record(emulator: Emulator, game: str, episode: Recording, rules: Rules) -> bytes | None:
    variables = {name: Variable(**entry) for name, entry in rules.variables.items()}
    emulator.define(variables)
    recorder = MovieRecorder(emulator, episode.state.data, game, variables.values())
    emulator.play(episode.inputs[:1])
    start = emulator.read_all()
    emulator.play(episode.inputs[1:])
    is_won = holds(Condition(**rules.win or {}), emulator.read_all(), start)
    return recorder.finish().content if is_won else None


def demo_bytes(rom: Rom, game: str, episode: Recording, rules: Rules) -> bytes | None:
    """None where it is not won in a fresh process, as some games play otherwise from a state."""
    seconds = seconds_for(len(episode.inputs))
    demo = run_in_worker(Emulator, rom, _record, game, episode, rules, seconds=seconds)
    if not demo:
        log.warning("The folder keeps no demonstration, as the recording replays differently.")
    return demo
