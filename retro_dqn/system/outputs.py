"""Write the files that a user asks for, and lose none that was there."""

import fcntl
import filecmp
import io
import itertools
import logging
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from retro_dqn.system.atomic import partial_beside, require_writable, synced, writing

log = logging.getLogger("retro_dqn")


@contextmanager
def _staged(content: IO[bytes], path: Path) -> Iterator[Path]:
    """A whole copy, with the folder locked so that two commands do not both find one name free."""
    with partial_beside(path) as partial, ExitStack() as held:
        with synced(partial) as file:
            shutil.copyfileobj(content, file)
        held.callback(os.close, folder := os.open(path.parent, os.O_RDONLY))
        with suppress(OSError):  # NFS locks no folder
            fcntl.flock(folder, fcntl.LOCK_EX)
        yield partial


def _first_free(paths: Iterator[Path]) -> Path:
    return next(path for path in paths if not os.path.lexists(path))


def _publish(content: IO[bytes], path: Path) -> None:
    with _staged(content, path) as partial:
        if path.is_file() and not filecmp.cmp(path, partial, shallow=False):
            # As `cp --backup=numbered` names them, so a script's *.mp4 meets none.
            kept = _first_free(path.with_name(f"{path.name}.~{n}~") for n in itertools.count(1))
            path.rename(kept)
            log.info("The earlier %s is kept as %s", path, kept.name)
        partial.replace(path)


def write_output(path: Path, content: bytes) -> None:
    """Another file of that name is kept as NAME.~1~."""
    require_writable(path)
    _publish(io.BytesIO(content), path)


@contextmanager
def output_file(path: Path) -> Iterator[IO[bytes]]:
    """As `write_output`. It has no name until it is whole, so a kill leaves nothing."""
    require_writable(path)
    with writing(path), tempfile.TemporaryFile(dir=path.parent) as file:
        yield file
        file.seek(0)
        _publish(file, path)


def write_numbered(folder: Path, stem: str, suffix: str, content: bytes) -> Path:
    """Under the first free name from STEM-000000."""
    require_writable(folder / (stem + suffix))
    with _staged(io.BytesIO(content), folder / (stem + suffix)) as partial:
        names = (folder / f"{stem}-{number:06}{suffix}" for number in itertools.count())
        return partial.replace(_first_free(names))
