"""Write a file so that a reader finds the old one or the new one, and never a part."""

import errno
import glob
import os
import secrets
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

import psutil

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
        with path.open("r+b") if path.exists() else tempfile.TemporaryFile(dir=path.parent):
            pass


def _sync_folder(path: Path) -> None:
    """Until then, a power cut can undo a rename."""
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


@contextmanager
def partial_beside(path: Path) -> Iterator[Path]:
    """A name that no other writer has, for the file until it is renamed to `path`."""
    start = f".{path.name[:40]}."
    with writing(path):
        for other in path.parent.glob(f"{glob.escape(start)}[0-9]*_*.partial"):
            pid = other.name.removeprefix(start).partition("_")[0]
            if pid.isdecimal() and not psutil.pid_exists(int(pid)):  # its writer was killed
                other.unlink(missing_ok=True)
        partial = path.with_name(f"{start}{os.getpid()}_{secrets.token_hex(4)}.partial")
        try:
            yield partial
            _sync_folder(path.parent)
        finally:
            if partial.exists():
                partial.unlink()


@contextmanager
def synced(path: Path) -> Iterator[IO[bytes]]:
    with path.open("xb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """For our own files. `outputs.py` is for those that a user names."""
    with partial_beside(path) as partial:
        with synced(partial) as file:
            yield file
        partial.replace(path)


def write_file(path: Path, content: bytes) -> None:
    """Its folder is made if need be."""
    replace_together({path: content})


def replace_together(files: Mapping[Path, bytes]) -> None:
    """On a full disk, none of them changes."""
    with ExitStack() as staged:
        partials = {}
        for path, content in files.items():
            partials[path] = staged.enter_context(partial_beside(path))
            path.parent.mkdir(parents=True, exist_ok=True)
            with synced(partials[path]) as file:
                file.write(content)
        for path, partial in partials.items():
            partial.replace(path)
