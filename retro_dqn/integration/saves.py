"""Carry save memory with a state, where the core leaves it out of its own.

In memory it follows the core's bytes. In a file it is the gzip header's comment, which stable-retro
passes over.
"""

import base64
import struct
import zlib

MOST_SAVE_BYTES = 1 << 20

_TRAILER, _MARK = struct.Struct("<I8s"), b"SAVE RAM"
_COMMENT = b"retro-dqn save memory, version 1: "
_GZIP_FLAGS, _GZIP_HEADER_BYTES, _HAS_COMMENT = 3, 10, 0x10


def with_save(state: bytes, save: bytes) -> bytes:
    return b"".join([state, save, _TRAILER.pack(len(save), _MARK)]) if save else state


def split_save(data: bytes) -> tuple[bytes, bytes]:
    """The core's own state, and the save memory, which is empty where the game has written none."""
    if len(data) < _TRAILER.size or not data.endswith(_MARK):
        return data, b""
    end = len(data) - _TRAILER.size
    start = max(end - _TRAILER.unpack_from(data, end)[0], 0)
    return data[:start], data[start:end]


def gzip_with_save(packed: bytes, save: bytes) -> bytes:
    """`packed` has a header with no optional field."""
    if not save:
        return packed
    header = bytearray(packed[:_GZIP_HEADER_BYTES])
    header[_GZIP_FLAGS] = _HAS_COMMENT
    comment = _COMMENT + base64.b64encode(zlib.compress(save)) + b"\0"
    return bytes(header) + comment + packed[_GZIP_HEADER_BYTES:]


def save_in_gzip(packed: bytes) -> bytes:
    """Raises ValueError or zlib.error for a damaged one."""
    if not packed.startswith(_COMMENT, _GZIP_HEADER_BYTES):
        return b""
    text = packed[_GZIP_HEADER_BYTES + len(_COMMENT) :].partition(b"\0")[0]
    stream = zlib.decompressobj()
    save = stream.decompress(base64.b64decode(text), MOST_SAVE_BYTES)
    if not stream.eof:
        raise ValueError("cut short, or too large")
    return save
