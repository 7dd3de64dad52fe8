"""Memory that an owner shares with its workers, and a spec laid out in it."""

import os
import pickle
import struct
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from retro_dqn.envs.spec import GameSpec, Spec

_HEADER = struct.Struct("2Q")  # the place and size of the pickled spec


def nameless_file() -> IO[bytes]:
    """With no name, shared memory cannot be left behind, whoever is killed."""
    if hasattr(os, "memfd_create"):
        return os.fdopen(os.memfd_create("retro-dqn"), "r+b")
    return tempfile.TemporaryFile()


class _SharedState:
    """Stands in for a State, and is read when an episode starts from it."""

    def __init__(self, path: Path, offset: int, size: int) -> None:
        self.path, self._offset, self._size, self.fd = path, offset, size, -1

    @property
    def data(self) -> bytes:
        return os.pread(self.fd, self._size, self._offset)


def write_spec(spec: Spec, file: IO[bytes]) -> None:
    """The start states stay in the file, so that no worker holds a copy of them."""
    file.seek(_HEADER.size)
    if isinstance(spec, GameSpec):
        states: Any = [
            _SharedState(state.path, file.tell(), file.write(state.data))
            for state in spec.integration.states
        ]
        spec = replace(spec, integration=replace(spec.integration, states=states))
    header = _HEADER.pack(file.tell(), file.write(pickle.dumps(spec)))
    file.seek(0)
    file.write(header)
    file.flush()


def read_spec(fd: int) -> Spec:
    offset, size = _HEADER.unpack(os.pread(fd, _HEADER.size, 0))
    spec: Any = pickle.loads(os.pread(fd, size, offset))
    for state in spec.integration.states if hasattr(spec, "integration") else ():
        state.fd = fd
    return spec
