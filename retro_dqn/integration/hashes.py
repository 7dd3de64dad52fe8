"""Hashes of a game's parts, by which a run or a model notices that one has changed."""

import hashlib
import json
from codecs import BOM_UTF8
from collections.abc import Collection
from typing import Any

from pydantic import BaseModel

from retro_dqn.integration.loader import Integration
from retro_dqn.integration.saves import split_save
from retro_dqn.integration.state import ScriptedStart, State


def _sha1(*parts: bytes) -> str:
    return hashlib.sha1(b"".join(parts)).hexdigest()


def set_values(model: BaseModel, **options: Any) -> dict[str, Any]:
    """Without defaults, since one that a later version adds must not change a hash."""
    return model.model_dump(mode="json", exclude_defaults=True, **options)


def state_hash(state: State) -> str:
    """A scripted start's is of its inputs. Cores put addresses and the time into its data."""
    return _sha1(state.inputs.tobytes() if isinstance(state, ScriptedStart) else state.data)


def game_hashes(game: Integration) -> dict[str, str]:
    """Of what the files mean, so that saving one again in another way is no change.

    A game with a scripted start also has "starts", which unlike "states" repeats in every process.
    """

    def of_meaning(document: object) -> str:
        return _sha1(json.dumps(document, sort_keys=True).encode())

    scripts = [b"\n".join(source.splitlines()) for source in game.scripts.values()]
    hashes = {
        "rom": game.rom.sha1,
        "states": _sha1(*(split_save(state.data)[0] for state in game.states)),
        "data": of_meaning({name: set_values(item) for name, item in game.variables.items()}),
        "scenario": of_meaning(set_values(game.scenario)),
        "scripts": _sha1(*(script.removeprefix(BOM_UTF8) for script in scripts)),
        "settings": of_meaning(set_values(game.settings, include={"win", "life"})),
    }
    if any(isinstance(state, ScriptedStart) for state in game.states):
        hashes["starts"] = _sha1(*(state_hash(state).encode() for state in game.states))
    return hashes


def changed_files(game: Integration, hashes: dict[str, str], keys: Collection[str]) -> list[str]:
    """Each of these parts that no longer has its hash, by name and file."""
    parts = {
        "rom": ("ROM", [game.rom.path]),
        "states": ("start state", [state.path for state in game.states]),
        "data": ("data file", [game.data_path]),
        "scenario": ("scenario", [game.scenario_path]),
        "scripts": ("Lua script", list(game.scripts)),
        "settings": ("'win' or 'life' setting", list(game.folder.settings_files())),
    }
    now = game_hashes(game)
    if "starts" in now and now["starts"] == hashes.get("starts"):
        keys = set(keys) - {"states"}
    return [
        f"the {name} ({', '.join(map(str, paths)) or 'none now'})"
        for key, (name, paths) in parts.items()
        if key in keys and now[key] != hashes.get(key)
    ]
