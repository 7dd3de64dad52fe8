"""Read a save state, and hold it against the ROM where its format allows."""

import gzip
import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from retro_dqn.config.documents import read_limited, size_text
from retro_dqn.errors import FileError, command
from retro_dqn.integration.consoles import GBA
from retro_dqn.integration.problems import Problems
from retro_dqn.integration.rom import Rom
from retro_dqn.integration.saves import gzip_with_save, save_in_gzip, split_save, with_save

MAX_STATE_BYTES = 64 << 20

# Places in an mGBA state.
GBA_STATE_BYTES = 0x61000
GBA_STATE_VERSION = 0x01000002
GBA_SPRITE_TABLE = 0xC00
GBA_WORK_RAM = slice(0x21000, 0x61000)
GBA_TITLE = slice(0x10, 0x20)
GBA_ROM_TITLE = slice(0xA0, 0xB0)

_FOREIGN_FORMATS = {
    b"\x89PNG": "an mGBA",
    b"#RZIPv": "a RetroArch",
    b"RASTATE": "a RetroArch",
}


@dataclass(frozen=True)
class State:
    """`data` is the core's own state, and after it any save memory that the core leaves out."""

    path: Path
    data: bytes = field(repr=False)


class Snapshot(State):
    """Taken in play. An episode that starts from one has no idle frames."""


def _convert(path: Path, game: Sequence[object]) -> str:
    convert = command("state", game[0], "Converted", *game[1:], "--from", path)
    return f"Convert it, and then give --state Converted: {convert}"


@dataclass(frozen=True)
class ScriptedStart(State):
    """Has no data until its `inputs`, uint8 [frame, button], are played from power-on."""

    inputs: np.ndarray = field(repr=False, compare=False)


def too_large(path: Path) -> FileError:
    limit = size_text(MAX_STATE_BYTES)
    return FileError(path, f"unpacks to more than the limit of {limit}. Is it a save state?")


def unpack_state(path: Path, content: bytes) -> bytes:
    """Undo gzip, which a state may have had once, twice or not at all."""
    save = b""
    for _ in range(2):
        if content[:2] != b"\x1f\x8b":
            break
        # One member, as every writer makes: gzip would walk millions of empty ones.
        stream = zlib.decompressobj(wbits=31)
        try:
            save = save or save_in_gzip(content)
            content = stream.decompress(content, MAX_STATE_BYTES + 1)
        except (zlib.error, ValueError):
            raise FileError(
                path, "is damaged: it does not unpack. Save or copy it again."
            ) from None
        if len(content) > MAX_STATE_BYTES:
            raise too_large(path)
        if not stream.eof:
            raise FileError(path, "is cut short. Save or copy it again.")
    if not content:
        raise FileError(path, "is empty. Save or copy it again.")
    return with_save(content, save)


def read_state(path: Path, game: Sequence[object] = ("GAME",)) -> State:
    """`game` is what the advice to convert it names."""
    return state_from_bytes(path, read_limited(path, MAX_STATE_BYTES), game)


def state_from_bytes(path: Path, content: bytes, game: Sequence[object] = ("GAME",)) -> State:
    data = unpack_state(path, content)
    for magic, program in _FOREIGN_FORMATS.items():
        if data.startswith(magic):
            fix = _convert(path, game)
            raise FileError(path, f"looks like {program} state, which the emulator ignores. {fix}")
    return State(path, data)


def pack_state(data: bytes) -> bytes:
    state, save = split_save(data)
    return gzip_with_save(gzip.compress(state, mtime=0), save)


def _title(raw: bytes) -> str:
    return ascii(raw.replace(b"\0", b" ").decode("latin-1"))


def check_state_fits(
    state: State, rom: Rom, problems: Problems, game: Sequence[object] = ()
) -> None:
    """mGBA refuses these states and reports success. Other cores are simply tried."""
    if rom.console.name != GBA:
        return
    convert = _convert(state.path, game or [rom.path])
    if (size := len(split_save(state.data)[0])) != GBA_STATE_BYTES:
        raise FileError(
            state.path,
            f"has {size:,} bytes, and a state of this GBA emulator has "
            f"{GBA_STATE_BYTES:,}. It is cut, or from another console or emulator. {convert}",
        )
    version, _, crc = struct.unpack_from("<3I", state.data)
    if not 0x01000000 <= version <= GBA_STATE_VERSION:
        raise FileError(state.path, f"is from another emulator or a newer mGBA. {convert}")
    if state.data[GBA_TITLE] != rom.data[GBA_ROM_TITLE]:
        raise FileError(
            state.path,
            f"would not load: it was saved from {_title(state.data[GBA_TITLE])}, and "
            f"{rom.path.name} is {_title(rom.data[GBA_ROM_TITLE])}. Use the state's own ROM.",
        )
    if crc != zlib.crc32(rom.data):
        problems.warning(
            state.path,
            f"was saved from a ROM with CRC {crc:08X}, and {rom.path.name} has "
            f"{zlib.crc32(rom.data):08X}. It loads; see that the variables read right.",
        )
