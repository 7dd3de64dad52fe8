"""The state at a moment of a .bk2 movie."""

from retro_dqn.emulation.emulator import Emulator, read_movie_buttons
from retro_dqn.emulation.movie_log import check_frames
from retro_dqn.emulation.probe import seconds_for
from retro_dqn.errors import FileError
from retro_dqn.integration.movie import Movie
from retro_dqn.integration.rom import Rom
from retro_dqn.integration.state import Snapshot
from retro_dqn.workers.pool import run_in_worker
from retro_dqn.workers.process import WorkerLost


def _play(emulator: Emulator, movie: Movie, seconds: float | None) -> bytes:
    buttons, rate = read_movie_buttons(movie, len(emulator.no_buttons)), emulator.frames_per_second
    length = len(buttons) / rate
    if seconds is not None and not seconds <= round(length, 1) + 0.05:
        raise FileError(
            movie.path, f"lasts {length:.1f} seconds. Give an earlier --at, or none for its end."
        )
    emulator.restore_verified(movie.state)
    if movie.note:
        check_frames(emulator, movie.path, movie.note, 0)
    emulator.play(buttons[: None if seconds is None else round(seconds * rate)])
    return emulator.zeroed_snapshot()


def state_in_movie(rom: Rom, movie: Movie, seconds: float | None = None) -> Snapshot:
    """By default at its end."""
    try:
        data = run_in_worker(
            Emulator, rom, _play, movie, seconds, seconds=seconds_for(movie.most_frames)
        )
    except WorkerLost as lost:
        fix = "Is it of this console and game?"
        raise lost.blamed_on(movie.path, "when it played this", fix) from None
    return Snapshot(movie.path, data)
