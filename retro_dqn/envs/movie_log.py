"""Follow an emulator's frames, to write a movie of them or to hold them against one."""

import os
import zlib
from collections.abc import Iterable
from pathlib import Path

from retro_dqn.envs.emulator import Emulator
from retro_dqn.errors import FileError
from retro_dqn.integration.finder import GameFolder
from retro_dqn.integration.movie import MOST_CHECKED_VARIABLES, Note, add_note
from retro_dqn.integration.schema import Variable

_CHECK_EVERY_FRAMES = 30


def _checksum(emulator: Emulator, note: Note) -> int:
    return zlib.crc32(str([emulator.peek(v.address, v.type) for v in note.variables]).encode())


class MovieWriter:
    """Its first frame is the one of a reset, with no buttons, as in stable-retro's own."""

    def __init__(
        self, emulator: Emulator, path: Path, folder: GameFolder, variables: Iterable[Variable]
    ) -> None:
        self._emulator, self._path, self._frames = emulator, path, 0
        self._note = Note(
            rom_sha1=emulator.rom.sha1,
            folder=None
            if folder.is_bundled
            else os.path.relpath(folder.path, path.resolve().parent),
            variables=list(variables)[:MOST_CHECKED_VARIABLES],
        )
        self._file = emulator.open_movie(path, folder.path.name)
        emulator.after_frame = self._write_frame

    def _write_frame(self) -> None:
        for slot, down in enumerate(self._emulator.buttons):
            self._file.set_key(slot, bool(down), 0)
        self._file.step()
        self._frames += 1
        if self._frames % _CHECK_EVERY_FRAMES == 0:
            self._note.checks[self._frames] = _checksum(self._emulator, self._note)

    def close(self) -> None:
        self._emulator.after_frame = None
        self._note.checks[self._frames] = _checksum(self._emulator, self._note)
        self._file.close()
        add_note(self._path, self._note)


def check_frames(emulator: Emulator, path: Path, note: Note) -> None:
    """From the frame after a reset's on, raise where the game leaves the movie's course."""
    frames = 1

    def check() -> None:
        nonlocal frames
        frames += 1
        try:
            is_in_step = frames not in note.checks or note.checks[frames] == _checksum(
                emulator, note
            )
        except IndexError:  # an address that this console lacks
            is_in_step = False
        if not is_in_step:
            raise FileError(
                path,
                f"falls out of step by frame {frames:,}: the game's variables differ from when it "
                "was made. It was edited, or made with another version of the emulator.",
            )

    emulator.after_frame = check
