"""A .bk2 movie: a zip of a start state and each frame's buttons, and in ours a note."""

import io
import json
import re
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

from retro_dqn.config.documents import read_limited, validate
from retro_dqn.errors import FileError
from retro_dqn.integration.archive import MAX_ZIP_BYTES, unzip
from retro_dqn.integration.problems import reporting
from retro_dqn.integration.rom import Rom
from retro_dqn.integration.saves import with_save
from retro_dqn.integration.schema import Variable
from retro_dqn.integration.state import State, check_state_fits
from retro_dqn.runs import migrations

NOTE_VERSION = 1
MOST_FRAMES = 1_000_000
MOST_CHECKED_VARIABLES = 64
_NOTE, _HEADER, _INPUTS, _STATE = "retro-dqn.json", "Header.txt", "Input Log.txt", "Core.bin"
_SAVE = "SaveRam.bin"


class Marks(BaseModel):
    """The frames that had been played when the player marked the start, and the win.

    A movie of a whole game has those at which its `stages` start, and no win ends it.
    """

    start: Annotated[int, Field(ge=0, le=MOST_FRAMES)] | None = None
    won: Annotated[int, Field(ge=0, le=MOST_FRAMES)] | None = None
    stages: Annotated[list[int], Field(max_length=1024)] | None = None


class Note(BaseModel):
    """What the format lacks. stable-retro passes over it."""

    version: int = NOTE_VERSION
    rom_sha1: str
    variables: Annotated[list[Variable], Field(max_length=MOST_CHECKED_VARIABLES)]
    checks: dict[int, int] = {}  # by frame, a checksum of those variables
    marks: Marks | None = None


@dataclass(frozen=True)
class Movie:
    path: Path
    game: str
    state: State
    note: Note | None
    content: bytes = field(repr=False)
    folder: Path | None = None  # where its game may be
    most_frames: int = MOST_FRAMES
    lacks_reset_frame: bool = False
    players: int = 1

    @property
    def marks(self) -> Marks:
        return (self.note and self.note.marks) or Marks()

    def require_one_player(self) -> None:
        """For learning from it."""
        if self.players > 1:
            raise FileError(self.path, "has two players, and an agent is one. Record it with one.")


def is_movie(name: object) -> bool:
    return str(name).lower().endswith(".bk2")


def require_movie_name(path: Path) -> None:
    if path.suffix != ".bk2":
        raise FileError(path, "should end in .bk2, which is all that stable-retro reads.")


def with_note(content: bytes, note: Note, save: bytes) -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(content), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_NOTE, note.model_dump_json(exclude_none=True))
        if save:
            archive.writestr(_SAVE, save)
    return file.getvalue()


def _read_note(path: Path, content: bytes) -> tuple[Note, Path | None]:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError):
        document = None
    if not (isinstance(document, dict) and "version" in document):
        raise FileError(path, f"has a damaged {_NOTE}. Get the movie again.")
    return validate(Note, document, path), migrations.movie_folder(document, path)


def read_movie(path: Path) -> Movie:
    return movie_from_bytes(path, read_limited(path, MAX_ZIP_BYTES))


def movie_from_bytes(path: Path, content: bytes) -> Movie:
    members = dict(unzip(path, content, (".txt", ".bin", ".json")))
    if not {_HEADER, _INPUTS} <= members.keys():
        raise FileError(path, "is no movie. Give a .bk2 from record, solve or stable-retro.")
    header = members[_HEADER].decode("utf-8-sig", "replace")
    if re.search(r"^MovieVersion BizHawk", header, re.M):
        raise FileError(
            path,
            "is BizHawk's movie, and that emulator's play falls out of step in stable-retro's. "
            "Play it again with: retro-dqn record GAME --out FILE.bk2",
        )
    game = re.search(r"^GameName (.+?)\r?$", header, re.M)
    if not game or not members.get(_STATE):
        raise FileError(path, "has no start state of stable-retro's. Record it with ours.")
    if (lines := members[_INPUTS].count(b"\n")) > MOST_FRAMES:
        raise FileError(path, f"is longer than the limit of {MOST_FRAMES:,} frames.")
    players = 2 if b"P2 " in members[_INPUTS][:4096] else 1
    note, folder = _read_note(path, members[_NOTE]) if _NOTE in members else (None, None)
    state = State(path, with_save(members[_STATE], members.get(_SAVE, b"")))
    return Movie(path, game[1], state, note, content, folder, lines, players=players)


def check_movie_fits(movie: Movie, rom: Rom, game: str) -> None:
    with reporting() as problems:
        if movie.note and movie.note.rom_sha1 != rom.sha1:
            raise FileError(
                movie.path,
                f"was made with another ROM ({movie.game:.80}, SHA-1 {movie.note.rom_sha1:.40}) "
                f"than {rom.path}. Give its own with --game or --rom.",
            )
        if not movie.note and movie.game.removesuffix("-v0") != game:
            problems.warning(
                movie.path,
                f"was made for {movie.game:.80}, and is played on {game}. If that is "
                "another ROM, it will fall out of step.",
            )
        check_state_fits(movie.state, rom, problems)
