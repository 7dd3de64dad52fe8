"""Follow an emulator's frames, to write a movie of them or to hold them against one."""

import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from retro_dqn.emulation.emulator import Emulator
from retro_dqn.errors import FileError
from retro_dqn.integration.movie import MOST_CHECKED_VARIABLES, Marks, Note, with_note
from retro_dqn.integration.saves import split_save
from retro_dqn.integration.schema import Variable
from retro_dqn.integration.state import State
from retro_dqn.system.terminal import printable

_CHECK_EVERY_FRAMES = 30


def _checksum(emulator: Emulator, note: Note) -> int:
    return zlib.crc32(str([emulator.peek(v.address, v.type) for v in note.variables]).encode())


class Recorded(NamedTuple):
    content: bytes
    last_ram: int  # a checksum, for a game that has no variables to check


class MovieRecorder:
    """Its first frame is the one of a reset, with no buttons, as in stable-retro's own."""

    def __init__(
        self,
        emulator: Emulator,
        state: bytes,
        game: str,
        variables: Iterable[Variable],
        players: int = 1,
    ) -> None:
        self._players = players
        self._emulator, self._state, self._frames = emulator, state, list[bytes]()
        self._game = printable(game).replace("\n", " ")  # it is a line of the header
        checked = list(variables)[:MOST_CHECKED_VARIABLES]
        self._note = Note(rom_sha1=emulator.rom.sha1, variables=checked)
        emulator.restore(State(emulator.rom.path, state))  # as its replay will
        emulator.after_frame = self._note_frame

    def _note_frame(self) -> None:
        pads = self._emulator.buttons, self._emulator.second_buttons
        self._frames.append(b"".join(pad.tobytes() for pad in pads[: self._players]))
        if len(self._frames) % _CHECK_EVERY_FRAMES == 0:
            self._note.checks[len(self._frames)] = _checksum(self._emulator, self._note)

    def finish(self, marks: Marks | None = None) -> Recorded:
        emulator, self._note.marks = self._emulator, marks
        emulator.after_frame = None
        self._note.checks[len(self._frames)] = _checksum(emulator, self._note)
        state, save = split_save(self._state)
        content = emulator.movie_bytes(self._game, state, self._frames, self._players)
        return Recorded(with_note(content, self._note, save), emulator.ram_checksum())


def check_frames(emulator: Emulator, path: Path, note: Note, frames: int) -> None:
    """After the `frames` that have run, raise where the game leaves the movie's course."""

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
