"""Weights files. Reading one runs no code."""

import hashlib
import json
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import safetensors
import safetensors.torch
import torch
from pydantic import BaseModel, Field
from torch import Tensor

from retro_dqn.config.documents import require_known_version, size_text, validate
from retro_dqn.config.schema import MOST_FEATURES, Config, Side
from retro_dqn.errors import FileError
from retro_dqn.records.scores import Score
from retro_dqn.runs import migrations
from retro_dqn.runs.packed_game import METADATA_KEY, PackedGame, without_paths
from retro_dqn.system.atomic import write_file

WEIGHTS_VERSION = 2
MAX_WEIGHTS_BYTES = 1 << 30

_FILE_PREFIX = "game."


class _Description(BaseModel):
    config: Config
    observation_shape: (
        tuple[Side, Side, Side] | tuple[Annotated[int, Field(ge=1, le=MOST_FEATURES)]]
    )
    steps: int
    score: Score | None = None
    game_hashes: dict[str, str] = {}
    game_actions: dict[str, str] | None = None
    game: PackedGame | None = None


@dataclass(frozen=True)
class Weights:
    config: Config
    observation_shape: tuple[int, ...]
    steps: int
    online: Mapping[str, Tensor]  # the network that plays: the averaged one, if the run had one
    target: Mapping[str, Tensor]  # empty for PPO
    # The evaluation that made these a run's best.
    score: Score | None = None
    # A file of the original Castlevania project, which names no game and no settings.
    is_original: bool = False
    # What its game's folder held, where the file says.
    game_hashes: dict[str, str] = field(default_factory=dict)
    game_actions: dict[str, str] | None = None
    # For a console's game. Its stored config then holds no path.
    game: PackedGame | None = None
    path: Path = Path()  # of the file that it was read from


def checksum(document: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> str:
    """Of all but itself. safetensors has none, and reads a damaged number as any other."""
    digest = hashlib.sha1(json.dumps({**document, "checksum": None}).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {[*tensor.shape]}".encode())
        digest.update(tensor.flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()


def save_weights(path: Path, weights: Weights) -> None:
    tensors = {
        f"{network}.{name}": tensor.detach().cpu().contiguous().clone()
        for network, state in (("online", weights.online), ("target", weights.target))
        for name, tensor in migrations.stored_names(state).items()
    }
    for name, content in weights.game.files.items() if weights.game else ():
        tensors[_FILE_PREFIX + name] = torch.from_numpy(np.frombuffer(content, np.uint8).copy())
    weights = replace(weights, config=without_paths(weights.config)) if weights.game else weights
    description = _Description.model_validate(weights, from_attributes=True)
    document = {"version": WEIGHTS_VERSION, **description.model_dump(mode="json")}
    text = json.dumps(document | {"checksum": checksum(document, tensors)})
    write_file(path, safetensors.torch.save(tensors, {METADATA_KEY: text}))


def _not_weights(path: Path) -> FileError:
    return FileError(
        path, "is cut short, or not a retro-dqn model. Give a run folder or a file from weights/."
    )


def _damaged(path: Path) -> FileError:
    return FileError(path, "is damaged. Copy it again, or give another file from weights/.")


def _load_ours(path: Path) -> Weights:
    try:
        with safetensors.safe_open(path, "pt") as file:
            document = json.loads((file.metadata() or {})[METADATA_KEY])
            version = document["version"]
            names = file.keys()
            tensors = {name: file.get_tensor(name).clone() for name in names}
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RecursionError):
        raise _not_weights(path) from None
    require_known_version(version, WEIGHTS_VERSION, path)
    document = migrations.weights_header(document, found := checksum(document, tensors))
    if document["checksum"] != found:
        raise _damaged(path)
    tensors = migrations.todays_names(tensors)
    if isinstance(game := document.get("game"), dict):
        game["files"] = {
            name.removeprefix(_FILE_PREFIX): tensor.flatten().view(torch.uint8).numpy().tobytes()
            for name, tensor in tensors.items()
            if name.startswith(_FILE_PREFIX)
        }
    description = validate(_Description, document, path)
    config, hashes = description.config, description.game_hashes
    description.config = migrations.with_observed_variables(config, hashes)
    env = description.config.env
    if not env.actions or len(env.action_bounds or env.actions) != len(env.actions):
        raise _not_weights(path)
    online, target = (
        {name.removeprefix(prefix): t for name, t in tensors.items() if name.startswith(prefix)}
        for prefix in ("online.", "target.")
    )
    return Weights(**dict(description), online=online, target=target)


def _load_original(path: Path) -> Weights:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            content = torch.load(path, map_location="cpu", weights_only=True)
    except Exception:  # a damaged pickle can raise anything
        raise FileError(
            path, "is cut short, or holds more than tensors. Nothing in it was run. Get it again."
        ) from None
    try:
        config, state = migrations.original_model(path, dict(content["state_dict"]))
    except (LookupError, TypeError, ValueError, AttributeError):
        raise _not_weights(path) from None
    return Weights(config, migrations.ORIGINAL_SHAPE, 0, state, state, is_original=True)


def load_weights(path: Path) -> Weights:
    if path.stat().st_size > MAX_WEIGHTS_BYTES:
        raise FileError(path, f"is larger than the limit of {size_text(MAX_WEIGHTS_BYTES)}.")
    is_pickle = path.name.lower().endswith((".pth.tar", ".pth", ".pt"))
    weights = _load_original(path) if is_pickle else _load_ours(path)
    if not all(tensor.float().isfinite().all() for tensor in weights.online.values()):
        raise _damaged(path)
    return replace(weights, path=path)
