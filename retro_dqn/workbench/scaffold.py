"""Write a new integration folder."""

from pathlib import Path
from typing import Any

import yaml

from retro_dqn.errors import FileError
from retro_dqn.integration.finder import GameFolder
from retro_dqn.integration.rom import Rom
from retro_dqn.integration.schema import SETTINGS_FILE, SETTINGS_VERSION
from retro_dqn.integration.state import State, pack_state, read_state
from retro_dqn.system.atomic import replacing, writing
from retro_dqn.workbench.ram_search.boss import Suspect
from retro_dqn.workbench.states import POWER_ON, json_bytes, metadata_bytes

RULE_FILES = ("data.json", "scenario.json", SETTINGS_FILE)


def _settings(rom: Rom, more: dict[str, Any]) -> bytes:
    actions = list(rom.console.default_actions.values())
    document = {"version": SETTINGS_VERSION, "actions": actions, **more}
    return yaml.safe_dump(document, sort_keys=False, default_flow_style=None).encode()


def blank_rules(rom: Rom) -> dict[str, bytes]:
    """Valid, and no more: `check` and `train` warn until they are filled in."""
    scenario = {"reward": {"time": {"reward": 1}}, "done": {"variables": {}}}
    contents = (json_bytes({"info": {}}), json_bytes(scenario), _settings(rom, {}))
    return dict(zip(RULE_FILES, contents, strict=True))


def boss_rules(rom: Rom, boss: Suspect, player: Suspect) -> dict[str, bytes]:
    def runs_out(suspect: Suspect) -> dict[str, Any]:
        return {"op": "less-or-equal", "reference": 0} if suspect.goes_negative else {"op": "zero"}

    found = {"boss": boss, "player": player}
    info = {k: {"address": s.place.address, "type": s.type_name} for k, s in found.items()}
    scenario = {
        "reward": {"variables": {"boss": {"penalty": -1}}},
        "done": {"variables": {name: runs_out(suspect) for name, suspect in found.items()}},
    }
    win = {"condition": "all", "variables": {"boss": runs_out(boss), "player": {"op": "positive"}}}
    settings = _settings(rom, {"win": win, "life": "player"})
    contents = (json_bytes({"info": info}), json_bytes(scenario), settings)
    return dict(zip(RULE_FILES, contents, strict=True))


def game_files(folder: Path, rom: Rom, state: State) -> dict[str, bytes]:
    name = state.path.stem
    files = {
        f"rom{rom.console.extensions[0]}": rom.data,
        "rom.sha": f"{rom.sha1}\n".encode(),
        "metadata.json": metadata_bytes(name),
    }
    there = folder / f"{name}.state"
    if not there.is_file() or read_state(there).data != state.data:
        files[there.name] = pack_state(state.data)
    return files


def refuse_overwriting(folder: Path, rom: Rom, files: dict[str, bytes | None]) -> None:
    """A file may stay as it is, or replace our own untouched blank. None is content to come."""
    if folder.exists() and not folder.is_dir():
        raise FileError(folder, "is a file. Name a folder that does not exist yet.")
    blanks = blank_rules(rom) | {"metadata.json": metadata_bytes(POWER_ON)}
    for name, content in files.items():
        there = GameFolder(folder).file(name) if folder.exists() else None
        if there and (not there.is_file() or there.read_bytes() not in (content, blanks.get(name))):
            raise FileError(
                there, "exists, and 'new' overwrites nothing. Name another folder, or move it away."
            )


def write_files(folder: Path, rom: Rom, files: dict[str, bytes]) -> None:
    refuse_overwriting(folder, rom, dict(files))
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        path = GameFolder(folder).file(name) or folder / name
        if not path.exists() or path.read_bytes() != content:
            with replacing(path) as file:
                file.write(content)
