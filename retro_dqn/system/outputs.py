"""Write the files that a user asks for, and lose none that was there."""

import fcntl
import filecmp
import io
import itertools
import logging
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from retro_dqn.system.atomic import partial_beside, require_writable, synced, writing

log = logging.getLogger("retro_dqn")


@contextmanager
def _staged(content: IO[bytes], path: Path) -> Iterator[Path]:
    """A whole copy beside the path."""
    with partial_beside(path) as partial:
        with synced(partial) as file:
            shutil.copyfileobj(content, file)
        yield partial


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """So that two commands do not both find one name free."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # NFS locks no folder
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _first_free(paths: Iterator[Path]) -> Path:
    return next(path for path in paths if not os.path.lexists(path))


def _publish(contents: Mapping[Path, IO[bytes]]) -> None:
    with ExitStack() as held:
        partials = {path: held.enter_context(_staged(c, path)) for path, c in contents.items()}
        (folder,) = {path.parent for path in contents}
        held.enter_context(_locked(folder))
        for path, partial in partials.items():
            if path.is_file() and not filecmp.cmp(path, partial, shallow=False):
                # As `cp --backup=numbered` names them, so a script's *.mp4 meets none.
                names = (path.with_name(f"{path.name}.~{n}~") for n in itertools.count(1))
                kept = path.rename(_first_free(names))
                log.info("The earlier %s is kept as %s", path, kept.name)
            partial.replace(path)


def write_outputs(files: Mapping[Path, bytes]) -> None:
    """Files of one folder, as `write_output` writes each. On a full disk, none of them changes."""
    for path in files:
        require_writable(path)
    _publish({path: io.BytesIO(content) for path, content in files.items()})


def write_output(path: Path, content: bytes) -> None:
    """Another file of that name is kept as NAME.~1~."""
    write_outputs({path: content})


@contextmanager
def output_file(path: Path) -> Iterator[IO[bytes]]:
    """As `write_output`. It has no name until it is whole, so a kill leaves nothing."""
    require_writable(path)
    with writing(path), tempfile.TemporaryFile(dir=path.parent) as file:
        yield file
        file.seek(0)
        _publish({path: file})


def write_numbered(folder: Path, stem: str, suffix: str, content: bytes) -> Path:
    """Under the first free name from STEM-000000."""
    require_writable(folder / (stem + suffix))
    with _staged(io.BytesIO(content), folder / (stem + suffix)) as partial, _locked(folder):
        names = (folder / f"{stem}-{number:06}{suffix}" for number in itertools.count())
        return partial.replace(_first_free(names))
