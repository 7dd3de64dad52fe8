"""Write a file so that a reader finds the old one or the new one, and never a part."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from retro_dqn.errors import FileError


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Word the failure of any write under `path`."""
    try:
        yield
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        fix = "Free some space" if is_full else "Make it writable"
        raise FileError(
            path, f"cannot be written: {error.strerror or error}. {fix}, or use another folder."
        ) from None


def require_writable(path: Path) -> None:
    """Before the minutes of work that are to fill it."""
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        existed = path.exists()
        path.open("ab").close()
        if not existed:
            path.unlink()


def _sync_folder(path: Path) -> None:
    """Until then, a power cut can undo a rename."""
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    partial = path.with_name(f".{path.name}.partial")
    with writing(path):
        try:
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
            _sync_folder(path.parent)
        finally:
            if partial.exists():
                partial.unlink()
