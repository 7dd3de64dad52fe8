"""Write a new integration folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from retro_dqn.errors import FileError
from retro_dqn.finder.rules import PLACES_SCRIPT, Rules
from retro_dqn.integration.folders import GameFolder
from retro_dqn.integration.rom import Rom
from retro_dqn.integration.schema import SETTINGS_FILE, SETTINGS_VERSION
from retro_dqn.integration.state import State, pack_state, read_state
from retro_dqn.integration.written import RECORD_FILE, Written, json_bytes
from retro_dqn.system.atomic import replace_together
from retro_dqn.tools.states.saving import POWER_ON, metadata_bytes

RULE_FILES = ("data.json", "scenario.json", SETTINGS_FILE)


def _settings(rom: Rom, more: dict[str, Any]) -> bytes:
    actions = list(rom.console.default_actions.values())
    document = {"version": SETTINGS_VERSION, "actions": actions}
    document |= {key: value for key, value in more.items() if value}
    return yaml.safe_dump(document, sort_keys=False, default_flow_style=None).encode()


def blank_rules(rom: Rom) -> dict[str, bytes]:
    """Valid, and no more: `check` and `train` warn until they are filled in."""
    scenario = {"reward": {"time": {"reward": 1}}, "done": {"variables": {}}}
    contents = (json_bytes({"info": {}}), json_bytes(scenario), _settings(rom, {}))
    return dict(zip(RULE_FILES, contents, strict=True))


def found_rules(
    rom: Rom, rules: Rules, actions: Sequence[str], starts: dict[str, str], has_reward: bool = True
) -> dict[str, bytes]:
    more = {"actions": [*actions], "win": rules.win, "life": rules.life, "starts": starts}
    contents = (
        json_bytes({"info": rules.variables}),
        json_bytes(rules.scenario | ({} if has_reward else {"reward": {"variables": {}}})),
        _settings(rom, more),
    )
    script = {PLACES_SCRIPT: rules.script.encode()} if rules.places else {}
    return dict(zip(RULE_FILES, contents, strict=True)) | script


def rom_files(rom: Rom) -> dict[str, bytes]:
    return {f"rom{rom.console.extensions[0]}": rom.data, "rom.sha": f"{rom.sha1}\n".encode()}


def state_files(folder: Path, state: State) -> dict[str, bytes]:
    files = {"metadata.json": metadata_bytes(state.path.stem)}
    there = folder / f"{state.path.stem}.state"
    if not there.is_file() or read_state(there).data != state.data:
        files[there.name] = pack_state(state.data)
    return files


def refuse_overwriting(
    folder: Path, rom: Rom, files: dict[str, bytes | None], is_correction: bool
) -> None:
    """A file may stay as it is, or replace our own untouched blank or unproven one.

    None is content to come. A correction may also replace what was proven.
    """
    if folder.exists() and not folder.is_dir():
        raise FileError(folder, "is a file. Name a folder that does not exist yet.")
    blanks = blank_rules(rom) | {"metadata.json": metadata_bytes(POWER_ON)}
    record = Written.read(folder)
    for name, content in files.items():
        there = GameFolder(folder).file(name) if folder.exists() else None
        if there is None or (
            (is_correction or not record.is_proven) and record.is_untouched(there)
        ):
            continue
        if not there.is_file() or there.read_bytes() not in (content, blanks.get(name)):
            raise FileError(
                there, "exists, and 'new' overwrites nothing. Name another folder, or move it away."
            )


def write_files(
    folder: Path,
    rom: Rom,
    files: dict[str, bytes],
    is_correction: bool = False,
    record: Written | None = None,
) -> None:
    refuse_overwriting(folder, rom, dict(files), is_correction)
    # The record comes first, so that no rules are ever there without their verdict.
    changed = {folder / RECORD_FILE: json_bytes(record.model_dump())} if record else {}
    for name, content in files.items():
        path = GameFolder(folder).file(name) or folder / name
        if not path.exists() or path.read_bytes() != content:
            changed[path] = content
    replace_together(changed)
