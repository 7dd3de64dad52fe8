"""Write a recorded movie, once it is known to replay."""

from contextlib import suppress
from pathlib import Path

from retro_dqn.emulation.emulator import Emulator, read_movie_buttons
from retro_dqn.emulation.movie_log import Recorded, check_frames
from retro_dqn.emulation.probe import seconds_for
from retro_dqn.errors import FileError, UserError
from retro_dqn.integration import store
from retro_dqn.integration.folders import GameFolder
from retro_dqn.integration.movie import Movie, movie_from_bytes
from retro_dqn.integration.rom import Rom
from retro_dqn.system.atomic import replace_together
from retro_dqn.system.outputs import write_numbered, write_output
from retro_dqn.workers.pool import run_in_worker


class OutOfStep(UserError):
    """Some cores keep state that no snapshot holds."""


def _is_in_step(emulator: Emulator, movie: Movie, last_ram: int) -> bool:
    """In a fresh process, as a later `play` will be."""
    assert movie.note
    buttons = read_movie_buttons(movie, len(emulator.no_buttons))
    emulator.restore(movie.state)
    check_frames(emulator, movie.path, movie.note, 0)
    with suppress(FileError):
        emulator.play(buttons)
        is_whole = len(buttons) == max(movie.note.checks)
        return is_whole and (bool(movie.note.variables) or emulator.ram_checksum() == last_ram)
    return False


def save_movie(
    recorded: Recorded, rom: Rom, game: GameFolder | None, out: Path, is_folder: bool = False
) -> Path:
    """As the file `out`, or under a free name in that folder."""
    movie = movie_from_bytes(out, recorded.content)
    assert movie.note
    seconds = seconds_for(max(movie.note.checks))
    if not run_in_worker(Emulator, rom, _is_in_step, movie, recorded.last_ram, seconds=seconds):
        raise OutOfStep(
            f"{out}: a movie was not written, as it replays differently. The "
            f"{rom.console.name} emulator does not restore this game exactly."
        )
    if is_folder:
        out = write_numbered(out, game.name if game else movie.game, ".bk2", recorded.content)
    else:
        write_output(out, recorded.content)
    if game and not game.is_bundled:
        # A movie is passed on, so the path of its game stays on this machine.
        with suppress(FileError):
            replace_together({store.movie_record(recorded.content): bytes(game.path.absolute())})
    return out
