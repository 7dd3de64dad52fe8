"""Make start states, and keep them where their game finds them."""

import logging
import re
from pathlib import Path

from retro_dqn.emulation.state_maker import MadeState, make_state
from retro_dqn.errors import FileError, UserError
from retro_dqn.integration import store
from retro_dqn.integration.files import state_name
from retro_dqn.integration.folders import GameFolder
from retro_dqn.integration.inputs import parse_inputs
from retro_dqn.integration.state import pack_state
from retro_dqn.integration.written import json_bytes
from retro_dqn.playback.pictures import contact_sheet, side_by_side
from retro_dqn.system.atomic import replace_together, replacing, require_writable
from retro_dqn.system.opencv import png_bytes
from retro_dqn.system.outputs import write_outputs
from retro_dqn.tools.game_files import GameFiles
from retro_dqn.tools.states.origin import Origin, first_state

log = logging.getLogger("retro_dqn")

# The state that `new` makes when it is given none.
POWER_ON = "PowerOn"
POWER_ON_INPUTS = "wait 120"
WAY_SUFFIX = ".way.png"


def state_path(folder: GameFolder, name: str) -> Path:
    """In the game's folder; for an installed game, in the user's store."""
    name = state_name(name)
    if not re.fullmatch(r"\w[\w .,+()'&!-]{0,99}", name):
        raise UserError(f"'{name:.60}' cannot name a state. Use letters, digits, dots and dashes.")
    return (
        store.state_path(folder.name, name)
        if folder.is_installed
        else folder.path / f"{name}.state"
    )


def free_state_path(folder: GameFolder, name: str) -> Path:
    """For --save-state, which must not fail only once the play is over."""
    path = state_path(folder, name)
    if path.exists() or path.with_suffix(".png").exists():
        raise FileError(path, "exists, or its picture does. Give --save-state another name.")
    require_writable(path)
    return path


def save_state(path: Path, made: MadeState, overwrite: bool = False) -> Path:
    """Write the state and its picture, and return the picture's path.

    Another state may have taken the name since it was found free. That one is kept beside it.
    """
    picture, way = path.with_suffix(".png"), path.with_suffix(WAY_SUFFIX)
    files = {path: pack_state(made.data), picture: side_by_side(made.screen)}
    if len(made.script_screens) > 1:
        files[way] = png_bytes(contact_sheet(made.script_screens))
    if overwrite:
        replace_together(files)
    else:
        write_outputs(files)
    if way in files:
        log.info("%s shows the screens along the input script.", way)
    return picture


def metadata_bytes(state: str) -> bytes:
    return json_bytes({"default_state": state})


def adopt_as_default(folder: GameFolder, path: Path) -> bool:
    """A folder's first real state replaces the power-on one that `new` left as its default."""
    metadata = folder.path / "metadata.json"
    if not metadata.is_file() or metadata.read_bytes() != metadata_bytes(POWER_ON):
        return False
    with replacing(metadata) as file:
        file.write(metadata_bytes(path.stem))
    return True


def create_state(
    game_files: GameFiles, name: str, script: str | None, origin: Origin, overwrite: bool
) -> tuple[Path, Path, bool]:
    """The state's file, its picture, and whether it became the game's default."""
    rom, path = game_files.rom, state_path(game_files.folder, name)
    for taken in (path, path.with_suffix(".png"), path.with_suffix(WAY_SUFFIX)):
        if taken.exists() and not overwrite:
            raise FileError(taken, "exists. Choose another name, or give --force to replace it.")
    is_at_power_on = not (origin.file or game_files.request.states)
    inputs = parse_inputs(script or POWER_ON_INPUTS * is_at_power_on, rom.console)
    made = make_state(rom, first_state(game_files, origin), inputs)
    if origin.file and not made.runs_on:
        log.warning(
            "%s: loads, but the game stands still. Unless it is paused, that is another game's "
            "state, or one that was saved with a BIOS file. Try the game's own save, with --save.",
            origin.file,
        )
    picture = save_state(path, made, overwrite)
    return path, picture, adopt_as_default(game_files.folder, path)
