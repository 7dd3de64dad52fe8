"""Write a file so that a reader finds the old one or the new one, and never a part."""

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
        raise FileError(
            path, f"cannot be written: {error.strerror}. Free some space, or choose another folder."
        ) from None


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
        finally:
            if partial.exists():
                partial.unlink()
