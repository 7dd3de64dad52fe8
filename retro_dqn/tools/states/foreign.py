"""Unwrap the states of RetroArch and mGBA, and name the formats that we cannot use."""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

from retro_dqn.config.documents import read_limited
from retro_dqn.errors import FileError
from retro_dqn.integration.consoles import GBA, Console
from retro_dqn.integration.saves import MOST_SAVE_BYTES, split_save, with_save
from retro_dqn.integration.state import (
    GBA_STATE_BYTES,
    MAX_STATE_BYTES,
    State,
    too_large,
    unpack_state,
)
from retro_dqn.tools.states.core_versions import knows_retroarchs
from retro_dqn.tools.states.cores import mgba
from retro_dqn.tools.states.cores.refusal import Unconvertible

_PNG, _RASTATE = b"\x89PNG\r\n\x1a\n", b"RASTATE\x01"
_RZIP_ZLIB, _RZIP_ZSTD = b"#RZIPv\x01#", b"#RZIPv\x02#"
_MOST_BLOCKS = 10_000
_MGBA_SAVE = 2  # its number for that part of a state
# The libretro cores, or the programs that they come from, by how their states begin.
_CORES = {
    b"FCS\xff": "fceumm",
    b"#!s9xsnp": "snes9x",
    b"MDFNSVST": "mednafen_pce_fast",
    b"GENPLUS-GX": "genesis_plus_gx",
    b"\0\x01\0\0\0a\0": "gambatte",
    b"Pico": "picodrive",
}
_OTHERS = {
    b"PK\x03\x04": "a BizHawk state or another zip",
    b"MSS": "a Mesen state",
    b"MST": "a Mesen state",
    b"FCS": "an FCEUX state",
    b"NST\x1a": "a Nestopia state",
    b"NESS": "a QuickNES state",
    b"BST1": "a bsnes state",
    b"BLSTSZ": "a BlastEm state",
    b"SAME": "a SameBoy state",
    b"EMAS": "a SameBoy state",
    b"NocashGbaSnapshot": "a No$GBA snapshot",
    b"GST": "a Gens or Kega state",
    b"DeSmuME": "a DeSmuME state",
    b"\x0d\0\0\0SharkPort": "a SharkPort battery save",
}
_BATTERY_SAVE_BYTES = {256, 512, 2 << 10, 8 << 10, 32 << 10, 64 << 10, 128 << 10}


def _damaged(path: Path) -> FileError:
    return FileError(path, "is cut short or damaged. Save it again.")


def _inflate(path: Path, packed: bytes, room: int) -> bytes:
    stream = zlib.decompressobj()
    try:
        data = stream.decompress(packed, room + 1)
    except zlib.error:
        raise _damaged(path) from None
    if len(data) > room:
        raise too_large(path)
    if not stream.eof:
        raise _damaged(path)
    return data


def _unzstd(path: Path, packed: bytes, room: int) -> bytes:
    import zstandard  # few states need it

    try:
        data = zstandard.ZstdDecompressor().stream_reader(packed).read(room + 1)
    except zstandard.ZstdError:
        raise _damaged(path) from None
    if len(data) > room:
        raise too_large(path)
    return data


def _blocks(
    path: Path, data: bytes, start: int, header: str, trailer: int = 0, align: int = 1
) -> Iterator[tuple[bytes, bytes]]:
    """The tag and content of each block. `header` is a struct format with one length in it."""
    for _ in range(_MOST_BLOCKS):
        if start >= len(data):
            return
        content_start = start + struct.calcsize(header)
        if content_start > len(data):
            break
        fields = struct.unpack_from(header, data, start)
        length = next(field for field in fields if isinstance(field, int))
        if content_start + length > len(data):
            break
        tag = next((field for field in fields if isinstance(field, bytes)), b"")
        yield tag, data[content_start : content_start + length]
        start = content_start + length + trailer + -length % align
    raise _damaged(path)


def unzip_retroarch(path: Path, data: bytes) -> bytes:
    """RetroArch may compress a state or a save."""
    if not data.startswith((_RZIP_ZLIB, _RZIP_ZSTD)):
        return data
    unpack, unpacked = _inflate if data.startswith(_RZIP_ZLIB) else _unzstd, bytearray()
    for _, content in _blocks(path, data, 20, "<I"):
        unpacked += unpack(path, content, MAX_STATE_BYTES - len(unpacked))
    if len(unpacked) < int.from_bytes(data[12:20], "little"):
        raise _damaged(path)
    return bytes(unpacked)


def _from_png(path: Path, data: bytes) -> bytes:
    state = save = b""
    for tag, content in _blocks(path, data, len(_PNG), ">I4s", trailer=4):
        if tag == b"gbAs":
            state = _inflate(path, content, MAX_STATE_BYTES)
        elif tag == b"gbAx" and content.startswith(struct.pack("<I", _MGBA_SAVE)):
            save = _inflate(path, content[8:], MOST_SAVE_BYTES)
    if not state:
        raise FileError(path, "is a picture with no state in it. Give the emulator's .ss1 file.")
    return with_save(state, save)


def _unwrap(path: Path, data: bytes) -> tuple[bytes, str | None]:
    """The core's own state, and the program that wrapped it."""
    if data.startswith(_PNG):
        return _from_png(path, data), "mGBA"
    unzipped = unzip_retroarch(path, data)
    if unzipped.startswith(_RASTATE):
        for tag, content in _blocks(path, unzipped, len(_RASTATE), "<4sI", align=8):
            if tag == b"MEM ":
                return content, "RetroArch"
        raise _damaged(path)
    return unzipped, None if unzipped is data else "RetroArch"


def _core_of(data: bytes) -> str | None:
    if data[1:4] in (b"\0\0\x01", b"\0\x40\0"):  # a GBA's, or a Game Boy's
        return "mgba"
    if data[12:17] == b"state":
        return "stella"
    return next((core for magic, core in _CORES.items() if data.startswith(magic)), None)


def is_a_state(data: bytes) -> bool:
    return data.startswith((_RASTATE, _PNG, b"\x1f\x8b\x08", b"#!s9xsnp", b"GENPLUS-GX"))


def _name_format(data: bytes, program: str | None) -> str | None:
    if core := _core_of(data):
        return f"a state of the {core} core"
    for magic, name in _OTHERS.items():
        if data.startswith(magic):
            return name
    if data[0] in range(1, 13) and data[1:4] == bytes(3) and data[4:8].isalnum():
        return "a VisualBoyAdvance state"
    return program and f"a {program} state of another core or console"


def _other_core_fix(console: Console) -> str:
    return (
        f"stable-retro runs RetroArch's {console.core} core. Save in the game itself, and give its "
        ".srm or .sav as --save FILE. Or reach the moment with 'retro-dqn record'."
    )


def not_loaded(path: Path, console: Console, reason: object) -> FileError:
    return FileError(path, f"did not load: {reason}. {_other_core_fix(console)}")


def _mgba_save(data: bytes) -> bytes:
    """In RetroArch, a table of further parts follows the state."""
    for at in range(GBA_STATE_BYTES, min(len(data), GBA_STATE_BYTES + 256) - 15, 16):
        tag, size, start = struct.unpack_from("<IIQ", data, at)
        if tag in (0, _MGBA_SAVE):
            return data[start : start + min(size, MOST_SAVE_BYTES)] if tag else b""
    return b""


def _for_our_mgba(path: Path, data: bytes, console: Console) -> bytes:
    data, save = split_save(data)
    if len(data) < GBA_STATE_BYTES:
        raise _damaged(path)
    try:
        state = mgba.convert(data)
    except Unconvertible as reason:
        raise not_loaded(path, console, reason) from None
    save = save or _mgba_save(data)
    return with_save(state, save if len(set(save)) > 1 else b"")


def read_foreign_state(path: Path, console: Console) -> tuple[State, str]:
    """A state of the core that stable-retro runs, and what the file was."""
    data, program = _unwrap(path, unpack_state(path, read_limited(path, MAX_STATE_BYTES)))
    core, name = _core_of(data), _name_format(data or b" ", program)
    if not name and len(data) in _BATTERY_SAVE_BYTES:
        raise FileError(
            path, "is a battery save, which holds no moment of play. Give it as --save FILE."
        )
    # Not every core's states have a beginning that we know.
    may_be_ours = not core and console.core not in {"mgba", "stella", *_CORES.values()}
    if core != console.core and not may_be_ours:
        raise FileError(
            path, f"is {name or 'in no format that we know'}. {_other_core_fix(console)}"
        )
    if program and not knows_retroarchs(console.core):
        raise not_loaded(path, console, f"{program}'s states of this console cannot be converted")
    if console.name == GBA:
        kind = "a RetroArch state" if program == "RetroArch" else "an mGBA state"
        return State(path, _for_our_mgba(path, data, console)), kind
    return State(path, data), f"a {program or 'stable-retro'} state"
