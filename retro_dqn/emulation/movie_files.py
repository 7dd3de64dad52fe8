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
from retro_dqn.workers.process import WorkerProcess


class OutOfStep(UserError):
    """Some cores keep state that no snapshot holds."""


class _Replayer(Emulator):
    """Runs in a fresh worker process, as a later `play` will."""

    def count_frames(self, movie: Movie) -> int:
        self._buttons = read_movie_buttons(movie, len(self.no_buttons))
        return len(self._buttons)

    def is_in_step(self, movie: Movie, last_ram: int) -> bool:
        assert movie.note
        self.restore(movie.state)
        check_frames(self, movie.path, movie.note, 0)
        with suppress(FileError):
            self.play(self._buttons)
            is_whole = len(self._buttons) == max(movie.note.checks)
            return is_whole and (bool(movie.note.variables) or self.ram_checksum() == last_ram)
        return False


def save_movie(
    recorded: Recorded, rom: Rom, game: GameFolder | None, out: Path, is_folder: bool = False
) -> Path:
    """As the file `out`, or under a free name in that folder."""
    movie = movie_from_bytes(out, recorded.content)
    with WorkerProcess(_Replayer, rom) as worker:
        seconds = seconds_for(worker.call("count_frames", movie))
        if not worker.call("is_in_step", movie, recorded.last_ram, seconds=seconds):
            raise OutOfStep(
                f"{out}: a movie was not written, as it replays differently. The "
                f"{rom.console.name} emulator does not restore this game exactly."
            )
    if is_folder:
        out = write_numbered(out, game.name if game else movie.game, ".bk2", recorded.content)
    else:
        write_output(out, recorded.content)
    if game and not game.is_bundled:
        # A movie is passed on, so the way to its game stays on this machine.
        with suppress(FileError):
            replace_together({store.movie_record(recorded.content): bytes(game.path.absolute())})
    return out
