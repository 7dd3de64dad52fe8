"""Rewrite a later version's state for stable-retro's older build of the same core.

Each function takes the file's state and one of our own core's, and raises ValueError for a layout
that it does not know. The old cores load some of those with no complaint, and then play nonsense.
"""

import re
import struct
from collections.abc import Callable, Iterator

_MOST_FIELDS = 10_000


def _gambatte_fields(data: bytes) -> Iterator[tuple[bytes, slice]]:
    """After a version and a thumbnail, each has a label and a size of three bytes."""
    at = 5 + int.from_bytes(data[2:5], "big")
    for _ in range(_MOST_FIELDS):
        if at >= len(data) or not data[at]:
            return
        start = data.index(b"\0", at) + 4
        stop = start + int.from_bytes(data[start - 3 : start], "big")
        yield data[at : start - 4], slice(start, stop)
        at = stop


def _fceumm_fields(data: bytes) -> Iterator[tuple[bytes, slice]]:
    """Numbered chunks of fields, each with a tag and a size."""
    at = chunk_end = 16
    for _ in range(_MOST_FIELDS):
        if at >= len(data):
            return
        if at >= chunk_end:
            chunk, size = struct.unpack_from("<cI", data, at)
            at, chunk_end = at + 5, at + 5 + size
        else:
            tag, size = struct.unpack_from("<4sI", data, at)
            yield chunk + tag, slice(at + 8, at := at + 8 + size)


def _by_fields(
    fields: Callable[[bytes], Iterator[tuple[bytes, slice]]],
) -> Callable[[bytes, bytes], bytes]:
    """These cores take only a state of their own length, so ours gets the file's values."""

    def convert(theirs: bytes, ours: bytes) -> bytes:
        if len(theirs) == len(ours):
            return theirs
        places, merged = dict(fields(theirs)), bytearray(ours)
        for label, place in fields(ours):
            value, size = theirs[places.get(label, slice(0))], place.stop - place.start
            if len(value) == size:
                merged[place] = value
            elif size >= 256:  # a memory, and no register that another version does without
                raise ValueError(label)
        return bytes(merged)

    return convert


def _snes9x_blocks(data: bytes) -> dict[bytes, bytes]:
    at, blocks = len(b"#!s9xsnp:0009\n"), dict[bytes, bytes]()
    while len(blocks) < _MOST_FIELDS and (head := re.match(rb"(\w{3}):(\d{6}):", data[at:][:11])):
        at += 11 + int(head[2])
        blocks[head[1]] = data[at - int(head[2]) : at]
    return blocks


def _snes9x(theirs: bytes, ours: bytes) -> bytes:
    """Version 11 adds one byte within the PPU's block, and otherwise only lengthens blocks."""
    if theirs[:14] <= ours[:14]:
        return theirs
    given, own = _snes9x_blocks(theirs), _snes9x_blocks(ours)
    # The blocks of a cartridge's own processor have changed throughout.
    has_a_chip = not {b"SA1", b"SFX", b"CX4", b"DP1", b"ST0"}.isdisjoint(given)
    if has_a_chip or len(given[b"PPU"]) != len(own[b"PPU"]) + 3:
        raise ValueError(theirs[:14])
    given |= {b"NAM": own[b"NAM"], b"PPU": given[b"PPU"][:63] + given[b"PPU"][64:]}
    if any(len(given[tag]) < len(block) for tag, block in own.items()):
        raise ValueError(theirs[:14])
    blocks = (b"%s:%06d:%s" % (tag, len(b), given[tag][: len(b)]) for tag, b in own.items())
    return (ours[:14] + b"".join(blocks)).ljust(len(ours), b"\0")


# In a state of 1.7.5: the FM chip, the 32 bytes of the PSG that 1.7.6 drops, and a pointer of the
# Z80's. 1.7.6 puts a byte for the FM chip's kind before that chip.
_GENESIS_PLACES, _MASTER_SYSTEM_PLACES = (140_651, 144_371, 144_605), (75_426, 81_190, 81_334)


def _genesis_plus_gx(theirs: bytes, ours: bytes) -> bytes:
    def has_pointer(data: bytes, at: int) -> bool:
        return 1 << 32 <= int.from_bytes(data[at : at + 8], "little") < 1 << 48

    if theirs[:16] == ours[:16]:
        return theirs
    for fm, psg, pointer in (_GENESIS_PLACES, _MASTER_SYSTEM_PLACES):
        older = ours[:16] + theirs[16:fm] + theirs[fm + 1 : psg + 1] + bytes(32) + theirs[psg + 1 :]
        is_known = theirs.startswith(b"GENPLUS-GX 1.7.6") and not theirs[fm]
        if is_known and has_pointer(ours, pointer) and has_pointer(older, pointer):
            return older[: len(ours)]
    raise ValueError(theirs[:16])


_CONVERTERS = {
    "fceumm": _by_fields(_fceumm_fields),
    "gambatte": _by_fields(_gambatte_fields),
    "genesis_plus_gx": _genesis_plus_gx,
    "snes9x": _snes9x,
}


def for_our_version(core: str, theirs: bytes, ours: bytes) -> bytes | None:
    try:
        return _CONVERTERS[core](theirs, ours) if core in _CONVERTERS else theirs
    except (ValueError, KeyError, struct.error):
        return None
