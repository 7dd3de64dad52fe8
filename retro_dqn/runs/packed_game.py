"""All of a game's folder but its ROM, as a weights file carries it."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import safetensors
from pydantic import AfterValidator, BaseModel, Field

from retro_dqn.config.schema import MOST_SCRIPTS, MOST_STATES, Config

METADATA_KEY = "retro-dqn"
_NOT_OURS = (safetensors.SafetensorError, OSError, KeyError, TypeError, ValueError, RecursionError)


def file_name(name: str) -> str:
    return re.sub(r"^\W|[^\w .()+,'&!-]", "_", name)[:100] or "_"


def _is_a_file_name(name: str) -> str:
    """By Python's own idea of a letter, which has ½ where pydantic's patterns do not."""
    if not re.fullmatch(r"\w[\w .()+,'&!-]{0,119}", name):
        raise ValueError(f"{name!r:.60} cannot name a file.")
    return name


# Each becomes a file's name, on any system.
FileName = Annotated[str, AfterValidator(_is_a_file_name)]


class PackedGame(BaseModel):
    """The documents are checked when they are used, as a folder's are."""

    name: FileName
    console: Annotated[str, Field(max_length=64)]
    rom_sha1: Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")]
    data: dict[str, Any]
    scenario: dict[str, Any]
    settings: dict[str, Any]
    # Gzipped states and Lua scripts, by name. They are stored as tensors.
    files: Annotated[
        dict[FileName, bytes],
        Field(exclude=True, max_length=MOST_STATES + MOST_SCRIPTS, repr=False),
    ] = {}
    states: Annotated[list[FileName], Field(min_length=1, max_length=MOST_STATES)]


def games_of_models(folder: Path) -> Iterator[PackedGame]:
    """From the headers of the weights files in it, so without their states."""
    for path in sorted(folder.glob("*.safetensors")):
        with suppress(*_NOT_OURS), safetensors.safe_open(path, "np") as file:
            yield PackedGame.model_validate(json.loads(file.metadata()[METADATA_KEY])["game"])


def without_paths(config: Config) -> Config:
    """A file in the game's folder keeps its name there. The model's copy stands for any other."""

    def inside(name: str | None) -> str | None:
        path = Path(name or "")
        if path.is_absolute() and path.is_relative_to(config.game):
            return path.relative_to(config.game).as_posix()
        is_outside = path.is_absolute() or ".." in path.parts or str(path).startswith("~")
        return None if is_outside else name and path.as_posix()

    files: dict[str, Any] = {key: inside(getattr(config, key)) for key in ("scenario", "data")}
    files["states"] = [*filter(None, map(inside, config.states))]
    files["demos"] = [Path(demo).name for demo in config.demos]
    return config.but(game=Path(config.game).name, rom=None, **files)
