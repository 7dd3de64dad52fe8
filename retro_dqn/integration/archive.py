"""Read files out of a zip, within limits that are checked before anything is unpacked."""

import io
import zipfile
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

from retro_dqn.config.documents import read_limited, size_text
from retro_dqn.errors import FileError

MAX_ZIP_BYTES = 128 << 20
MAX_UNPACKED_BYTES = 128 << 20
MAX_ZIP_ENTRIES = 10_000

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError, OverflowError)
_ENTRY_SIGNATURE = b"PK\x01\x02"
# zipfile bounds the output of these two alone.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def _is_wanted(entry: zipfile.ZipInfo, suffixes: Collection[str]) -> bool:
    name = PurePosixPath(entry.filename)
    return name.suffix.lower() in suffixes and not name.name.startswith(".") and not entry.is_dir()


def read_zip(path: Path, suffixes: Collection[str]) -> Iterator[tuple[str, bytes]]:
    return unzip(path, read_limited(path, MAX_ZIP_BYTES), suffixes)


def unzip(path: Path, content: bytes, suffixes: Collection[str]) -> Iterator[tuple[str, bytes]]:
    """The name and content of each member with one of these extensions."""
    if content.count(_ENTRY_SIGNATURE) > MAX_ZIP_ENTRIES:
        raise FileError(path, f"has more than the limit of {MAX_ZIP_ENTRIES:,} files. Unpack it.")
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            entries = [entry for entry in archive.infolist() if _is_wanted(entry, suffixes)]
            if sum(entry.file_size for entry in entries) > MAX_UNPACKED_BYTES:
                limit = size_text(MAX_UNPACKED_BYTES)
                raise FileError(path, f"unpacks to more than the limit of {limit}. Unpack it.")
            for entry in entries:
                if entry.flag_bits & 1 or entry.compress_type not in _METHODS:
                    raise FileError(path, "has a password or a rare compression. Unpack it.")
                with archive.open(entry) as member:
                    yield entry.filename, member.read(entry.file_size + 1)
    except _DAMAGE:
        raise FileError(path, "is damaged, or no zip. Get it again.") from None
