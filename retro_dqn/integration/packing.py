"""Pack a game into a model, and unpack it into the user's store."""

import hashlib
import json
from pathlib import Path

from retro_dqn.integration import store
from retro_dqn.integration.hashes import set_values
from retro_dqn.integration.loader import Integration
from retro_dqn.integration.schema import SETTINGS_FILE, SETTINGS_VERSION
from retro_dqn.integration.state import pack_state
from retro_dqn.runs.packed_game import PackedGame, file_name
from retro_dqn.system.atomic import write_file


def pack_game(game: Integration) -> PackedGame:
    files: dict[str, bytes] = {}

    def add(path: Path, suffix: str, content: bytes) -> str:
        name = file_name(path.stem)
        is_taken = (name + suffix).lower() in map(str.lower, files)
        name += f"-{len(files)}" * is_taken + suffix
        files[name] = content
        return name

    states = [add(state.path, ".state", pack_state(state.data)) for state in game.states]
    scripts = [add(path, ".lua", source) for path, source in game.scripts.items()]
    settings = set_values(game.settings, exclude={"starts", "sources", "scenario"})
    return PackedGame(
        name=file_name(game.name),
        console=game.rom.console.name,
        rom_sha1=game.rom.sha1,
        data={"info": {name: set_values(item) for name, item in game.variables.items()}},
        scenario=set_values(game.scenario) | ({"scripts": scripts} if scripts else {}),
        settings={"version": SETTINGS_VERSION} | settings,
        files=files,
        states=states,
    )


def unpack_game(game: PackedGame) -> Path:
    """In the user's store, where a run that starts from the model finds it again."""
    documents = {"data.json": game.data, "scenario.json": game.scenario}
    documents |= {SETTINGS_FILE: game.settings, "metadata.json": {"default_state": game.states[0]}}
    files = {name: data for name, data in game.files.items() if name.endswith((".state", ".lua"))}
    files |= {name: json.dumps(document, indent=2).encode() for name, document in documents.items()}
    files["rom.sha"] = f"{game.rom_sha1}\n".encode()
    digest = hashlib.sha1(b"".join(name.encode() + data for name, data in sorted(files.items())))
    folder = store.model_folder(digest.hexdigest()[:12], game.name)
    for name, content in files.items():
        if not (folder / name).is_file() or (folder / name).read_bytes() != content:
            write_file(folder / name, content)
    return folder
