"""FCEUmm's states: chunks of named fields, under a version number that never changes.

The core passes over a field that it does not know, and leaves one that is missing as it was. So
here each of our fields must get its value, and each of the file's must be known.
"""

import struct

from retro_dqn.integration.rom import Rom
from retro_dqn.tools.states.cores import fceumm_mappers
from retro_dqn.tools.states.cores.refusal import Unconvertible, cut_short, unknown_field

_HEADER = struct.Struct("<4sII4x")  # a mark, the bytes that follow, and the version
_CHUNK = struct.Struct("<BI")
_FIELD = struct.Struct("<4sI")
_MOST_FIELDS = 1000
_CARTRIDGE_CHUNK = 16

# What later versions add outside the cartridge, up to July 2026, by chunk.
_ADDED = {
    2: b"MooP".split(),  # a copy of the CPU's flags, which our core makes as it loads
    5: (  # the phases and filters of the sound that is put out
        b"SAC1 SAC2 RCD1 RCD2 TRIS TACC NACC CBC1 CBC2 CBC3 CBC4 CBC5 SNTS TSOF WLC1 WLC2 WLC3 "
        b"WLC4 FAC1 FAC2 FAC3 TCOU WAVE"
    ).split(),
}

# A field's chunk, its name, and where its value lies.
_Field = tuple[int, bytes, slice]


def _fields(data: bytes) -> list[_Field]:
    fields: list[_Field] = []
    end = _HEADER.size + _HEADER.unpack_from(data)[1]
    at = chunk_end = _HEADER.size
    for _ in range(_MOST_FIELDS):
        if end > len(data) or not at <= chunk_end <= end:
            break
        if at == end:
            return fields
        if at == chunk_end:
            chunk, size = _CHUNK.unpack_from(data, at)
            at += _CHUNK.size
            chunk_end = at + size
        else:
            name, size = _FIELD.unpack_from(data, at)
            at += _FIELD.size + size
            fields.append((chunk, name.partition(b"\0")[0], slice(at - size, at)))
    raise cut_short()


def _layout(fields: list[_Field]) -> list[tuple[int, bytes, int]]:
    return [(chunk, name, place.stop - place.start) for chunk, name, place in fields]


def _values(data: bytes, fields: list[_Field], number: int) -> dict[bytes, bytes]:
    """The values of one chunk. Of two fields with one name, the core loads only the first."""
    return {name: data[place] for chunk, name, place in fields[::-1] if chunk == number}


def _check_chunk(given: dict[bytes, bytes], own: dict[bytes, bytes]) -> None:
    if missing := own.keys() - given.keys():
        raise unknown_field("FCEUmm", min(missing), "is missing")
    if unknown := given.keys() - own.keys():
        raise unknown_field("FCEUmm", min(unknown), "is unknown")
    for name, value in own.items():
        if len(given[name]) != len(value):
            raise unknown_field("FCEUmm", name, "has another size")


def convert(theirs: bytes, ours: bytes, rom: Rom) -> bytes:
    """The core takes only a state of its own length, so ours gets the file's values."""
    version, our_version = _HEADER.unpack_from(theirs)[2], _HEADER.unpack_from(ours)[2]
    if version != our_version:
        raise Unconvertible(
            f"it is in FCEUmm's format {version}, and only format {our_version} can be converted"
        )
    their_fields, our_fields = _fields(theirs), _fields(ours)
    if _layout(their_fields) == _layout(our_fields):
        return theirs[: len(ours)]
    chunks = {}
    for number in sorted({chunk for chunk, _, _ in their_fields + our_fields}):
        given, own = _values(theirs, their_fields, number), _values(ours, our_fields, number)
        for name in _ADDED.get(number, ()):
            given.pop(name, None)
        if number == _CARTRIDGE_CHUNK:
            given = fceumm_mappers.as_our_fields(given, own, rom)
        _check_chunk(given, own)
        chunks[number] = given
    merged = bytearray(ours)
    for chunk, name, place in our_fields:
        if len(chunks[chunk][name]) == place.stop - place.start:  # a name may come twice
            merged[place] = chunks[chunk][name]
    return bytes(merged)
