"""Unwrap the GBA states of mGBA and RetroArch, and name the formats that we cannot use."""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

from retro_dqn.config.documents import read_limited
from retro_dqn.errors import FileError
from retro_dqn.integration.consoles import GBA, Console
from retro_dqn.integration.state import (
    GBA_STATE_BYTES,
    GBA_STATE_VERSION,
    MAX_STATE_BYTES,
    State,
    too_large,
    unpack_state,
)
from retro_dqn.tools.states.gba_bios import for_our_bios

_PNG, _RASTATE = b"\x89PNG\r\n\x1a\n", b"RASTATE\x01"
_RZIP_ZLIB, _RZIP_ZSTD = b"#RZIPv\x01#", b"#RZIPv\x02#"
_MOST_BLOCKS = 10_000
_UNSUPPORTED = {
    b"PK\x03\x04": "a BizHawk state or another zip",
    b"MSS": "a Mesen state",
    b"FCS": "an FCEUX state",
    b"NocashGbaSnapshot": "a No$GBA snapshot",
    b"GST": "a Gens or Kega state",
    b"MDFNSVST": "a Mednafen state",
    b"#!s9xsnp": "a Snes9x state",
    b"DeSmuME": "a DeSmuME state",
    b"\x0d\0\0\0SharkPort": "a SharkPort battery save",
}
_OUR_MAGICS = {"Nes": (b"FCS\xff",), "Snes": (b"#!s9xsnp",), "PCEngine": (b"MDFNSVST",)}
_BATTERY_SAVE_BYTES = {512, 8 << 10, 32 << 10, 64 << 10, 128 << 10}
_FIX = "Save the moment in mGBA or RetroArch's mGBA core, or reach it with 'retro-dqn record'."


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


def _unwrap(path: Path, data: bytes) -> tuple[bytes, str | None]:
    """The core's own state, and the program that wrapped it."""
    program = None
    if data.startswith(_PNG):
        for tag, content in _blocks(path, data, len(_PNG), ">I4s", trailer=4):
            if tag == b"gbAs":
                return _inflate(path, content, MAX_STATE_BYTES), "mGBA"
        raise FileError(path, f"is a picture with no GBA state in it. {_FIX}")
    if data.startswith((_RZIP_ZLIB, _RZIP_ZSTD)):
        unpack, unpacked = _inflate if data.startswith(_RZIP_ZLIB) else _unzstd, bytearray()
        for _, content in _blocks(path, data, 20, "<I"):
            unpacked += unpack(path, content, MAX_STATE_BYTES - len(unpacked))
        if len(unpacked) < int.from_bytes(data[12:20], "little"):
            raise _damaged(path)
        data, program = bytes(unpacked), "RetroArch"
    if data.startswith(_RASTATE):
        for tag, content in _blocks(path, data, len(_RASTATE), "<4sI", align=8):
            if tag == b"MEM ":
                return content, "RetroArch"
        raise _damaged(path)
    return data, program


def _name_format(data: bytes, program: str | None) -> str:
    if program:
        return f"a {program} state of another core or console"
    for magic, name in _UNSUPPORTED.items():
        if data.startswith(magic):
            return name
    if data[0] in range(1, 13) and data[1:4] == bytes(3) and data[4:8].isalnum():
        return "a VisualBoyAdvance state"
    if len(data) in _BATTERY_SAVE_BYTES:
        return "a battery save (.sav or .srm), which holds no moment of play"
    return "in no format that we know"


def other_core_fix(console: Console) -> str:
    core = console.core
    return (
        f"Save the moment in RetroArch's {core} core, as stable-retro runs that one, or reach it "
        "with 'retro-dqn record' or --inputs."
    )


def read_foreign_state(path: Path, console: Console) -> tuple[State, str]:
    """A state for stable-retro's core to try, and what the file was."""
    data, program = _unwrap(path, unpack_state(path, read_limited(path, MAX_STATE_BYTES)))
    if console.name != GBA:
        # The NES's and the SNES's cores descend from programs whose own states begin alike.
        other = next((name for magic, name in _UNSUPPORTED.items() if data.startswith(magic)), None)
        is_ours = data.startswith(_OUR_MAGICS.get(console.name, ()))
        if program == "mGBA" or (other and not is_ours):
            name = "an mGBA state" if program == "mGBA" else _name_format(data, program)
            raise FileError(path, f"is {name}. {other_core_fix(console)}")
        return State(path, data), f"a {program or 'stable-retro'} state"
    is_mgba = data[1:4] == b"\0\0\x01"
    if not is_mgba:
        raise FileError(path, f"is {_name_format(data or b' ', program)}. {_FIX}")
    if len(data) < GBA_STATE_BYTES:
        raise _damaged(path)
    # Later versions keep the layout, and use bytes that this core ignores.
    version = min(struct.unpack_from("<I", data)[0], GBA_STATE_VERSION)
    state = State(path, for_our_bios(struct.pack("<I", version) + data[4:GBA_STATE_BYTES]))
    return state, "a RetroArch state" if program == "RetroArch" else "an mGBA state"
