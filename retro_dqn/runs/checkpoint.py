"""Checkpoint files: all that a run needs to go on. Reading one runs no code.

Each is a plain zip, whose checksums tell a damaged file from a whole one. Its frames are
one Zstandard stream.
"""

import json
import logging
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
import safetensors.torch
import torch
import zstandard
from pydantic import BaseModel
from torch import Tensor

from retro_dqn.config.documents import require_known_version, validate
from retro_dqn.config.schema import Config
from retro_dqn.errors import FileError, command
from retro_dqn.records.steps import SavedState
from retro_dqn.runs import migrations
from retro_dqn.runs.folder import RunFolder
from retro_dqn.system.atomic import replacing, writing

log = logging.getLogger("retro_dqn")

CHECKPOINT_VERSION = 2
_STATE, _TENSORS, _FRAMES = "state.json", "tensors.safetensors", "frames"
_LEVEL = 3
_LIMIT_BYTES = {_STATE: 16 << 20, _TENSORS: 4 << 30}
# What reading a cut or altered file raises.
_DAMAGE = (zipfile.BadZipFile, EOFError, LookupError, TypeError, ValueError, RuntimeError)


class Description(BaseModel):
    config: Config
    game_hashes: dict[str, str]
    hook_hashes: dict[str, str] = {}
    stopped_by_error: bool = False


def _part_tensors(state: SavedState, tensors: dict[str, Tensor], prefix: str = "") -> SavedState:
    """Move the tensors into `tensors`, under their paths, and return the rest."""
    rest = {}
    for key, value in state.items():
        if isinstance(value, Tensor):
            tensors[prefix + key] = value.detach().cpu().contiguous().clone()
        elif isinstance(value, np.ndarray):
            tensors[prefix + key] = torch.from_numpy(value)
        elif isinstance(value, dict):
            rest[key] = _part_tensors(value, tensors, f"{prefix}{key}/")
        else:
            rest[key] = value
    return rest


def _join_tensors(state: SavedState, tensors: dict[str, Tensor]) -> SavedState:
    for path, tensor in tensors.items():
        *sections, key = path.split("/")
        section = state
        for name in sections:
            section = section[name]
        section[key] = tensor
    return state


def _newest_first(run: RunFolder) -> list[Path]:
    return sorted(run.checkpoints.glob(f"{'[0-9]' * 13}.zip"), reverse=True)


def save_checkpoint(
    run: RunFolder, step: int, description: Description, state: SavedState, frames: Iterable[Any]
) -> None:
    """`frames` yields buffers, which are written one at a time."""
    tensors: dict[str, Tensor] = {}
    document = {"version": CHECKPOINT_VERSION, **description.model_dump(mode="json")}
    document["state"] = _part_tensors(state, tensors)
    with (
        replacing(run.checkpoints / f"{step:013}.zip") as file,
        zipfile.ZipFile(file, "w") as archive,
    ):
        archive.writestr(_STATE, json.dumps(document))
        archive.writestr(_TENSORS, safetensors.torch.save(migrations.stored_names(tensors)))
        with (
            archive.open(_FRAMES, "w", force_zip64=True) as member,
            zstandard.ZstdCompressor(_LEVEL).stream_writer(member, closefd=False) as packer,
        ):
            for piece in frames:
                packer.write(piece)
    with writing(run.checkpoints):
        for old in _newest_first(run)[description.config.checkpoint.keep :]:
            old.unlink()


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    description: Description
    _state: SavedState
    _version: int

    @contextmanager
    def contents(self) -> Iterator[tuple[SavedState, IO[bytes]]]:
        """The state and the frames. Whatever does not fit its reader is blamed on the file."""
        try:
            with zipfile.ZipFile(self.path) as archive, archive.open(_FRAMES) as frames:
                tensors = migrations.todays_names(safetensors.torch.load(archive.read(_TENSORS)))
                unpacked: Any = zstandard.ZstdDecompressor().stream_reader(frames)
                unpacked = migrations.checkpoint_frames(self._version, frames, unpacked)
                yield _join_tensors(self._state, tensors), unpacked
        except (safetensors.SafetensorError, zstandard.ZstdError, AttributeError, *_DAMAGE):
            raise FileError(
                self.path, "does not fit this run. Move it away, to resume from the one before."
            ) from None


def _read_if_whole(path: Path) -> Checkpoint | None:
    try:
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                limit = _LIMIT_BYTES.get(member.filename, member.file_size)
                if member.compress_type or member.header_offset < 0 or member.file_size > limit:
                    return None
            document = json.loads(archive.read(_STATE))
            require_known_version(document["version"], CHECKPOINT_VERSION, path)
            if archive.namelist() != [_STATE, _TENSORS, _FRAMES] or archive.testzip():
                return None
            description = validate(Description, document, path)
            hashes = description.game_hashes
            description.config = migrations.with_observed_variables(description.config, hashes)
            description.game_hashes = migrations.game_hashes(hashes)
            return Checkpoint(path, description, document["state"], document["version"])
    except _DAMAGE:
        return None


def newest_checkpoint(run: RunFolder) -> Checkpoint:
    """The newest whole one. Damaged ones are set aside only when there is one to fall back on."""
    paths = _newest_first(run)
    for passed_over, path in enumerate(paths):
        if checkpoint := _read_if_whole(path):
            for damaged in paths[:passed_over]:
                with writing(damaged):
                    kept = damaged.replace(damaged.with_suffix(".damaged"))
                log.warning("%s is damaged, so the run goes on from %s.", kept, path.name)
            return checkpoint
    again = ("--init-from", run.path) if run.weights() else ("--config", run.config)
    raise FileError(
        run.checkpoints,
        f"has no {'whole ' * bool(paths)}checkpoint. Start a new run: {command('train', *again)}",
    )
