"""What a run was made with: enough to repeat it, and to notice a changed game."""

import hashlib
import json
import platform
from codecs import BOM_UTF8
from importlib import metadata
from typing import Any

from pydantic import BaseModel

from retro_dqn.integration.loader import Integration

_PACKAGES = ("retro-dqn", "torch", "stable-retro", "numpy", "opencv-python")


def package_versions() -> dict[str, str | None]:
    found = {name: next(iter(metadata.distributions(name=name)), None) for name in _PACKAGES}
    versions = {name: package.version if package else None for name, package in found.items()}
    return {"python": platform.python_version(), **versions}


def _sha1(*parts: bytes) -> str:
    return hashlib.sha1(b"".join(parts)).hexdigest()


def game_hashes(game: Integration) -> dict[str, str]:
    """Of what the files mean, so that saving one again in another way is no change."""

    def of_meaning(document: object) -> str:
        return _sha1(json.dumps(document, sort_keys=True).encode())

    def set_values(model: BaseModel, **options: Any) -> dict[str, Any]:
        # A default that a later version adds must not change the hash.
        return model.model_dump(mode="json", exclude_defaults=True, **options)

    scripts = [b"\n".join(path.read_bytes().splitlines()) for path in game.scripts]
    return {
        "rom": game.rom.sha1,
        "states": _sha1(*(state.data for state in game.states)),
        "data": of_meaning({name: set_values(item) for name, item in game.variables.items()}),
        "scenario": of_meaning(set_values(game.scenario)),
        "scripts": _sha1(*(script.removeprefix(BOM_UTF8) for script in scripts)),
        "settings": of_meaning(set_values(game.settings, include={"win", "life"})),
    }


def changed_files(game: Integration, hashes: dict[str, str]) -> list[str]:
    """Each part that no longer has its hash, by name and file."""
    parts = {
        "rom": ("ROM", [game.rom.path]),
        "states": ("start state", [state.path for state in game.states]),
        "data": ("data file", [game.data_path]),
        "scenario": ("scenario", [game.scenario_path]),
        "scripts": ("Lua script", list(game.scripts)),
        "settings": ("'win' or 'life' setting", list(game.folder.settings_files())),
    }
    now = game_hashes(game)
    return [
        f"the {name} ({', '.join(map(str, paths)) or 'none now'})"
        for key, (name, paths) in parts.items()
        if now[key] != hashes.get(key)
    ]
