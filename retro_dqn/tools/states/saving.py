"""Make start states, and keep them where their game finds them."""

import logging
import re
from pathlib import Path

import numpy as np

from retro_dqn.emulation.state_maker import MadeState, make_state
from retro_dqn.errors import FileError, UserError
from retro_dqn.integration import store
from retro_dqn.integration.consoles import GBA
from retro_dqn.integration.files import state_name
from retro_dqn.integration.folders import GameFolder
from retro_dqn.integration.inputs import parse_inputs
from retro_dqn.integration.problems import reporting
from retro_dqn.integration.rom import Rom
from retro_dqn.integration.state import check_state_fits, pack_state
from retro_dqn.integration.written import json_bytes
from retro_dqn.system.atomic import replace_together, replacing
from retro_dqn.tools.game_files import GameFiles
from retro_dqn.tools.pictures import contact_sheet, png_bytes, side_by_side
from retro_dqn.tools.states.foreign import other_core_fix, read_foreign_state

log = logging.getLogger("retro_dqn")

# The state that `new` makes when it is given none.
POWER_ON = "PowerOn"
POWER_ON_INPUTS = "wait 120"
WAY_SUFFIX = ".way.png"


def _from_file(path: Path, rom: Rom, inputs: np.ndarray) -> MadeState:
    """Only a load shows what a file is, where its first bytes do not."""
    state, kind = read_foreign_state(path, rom.console)
    with reporting() as findings:
        check_state_fits(state, rom, findings)
    try:
        made = make_state(rom, state, inputs)
    except FileError:
        if rom.console.name == GBA:
            raise
        raise FileError(
            path,
            "did not load: it is cut, or from another console, emulator or version of it. "
            + other_core_fix(rom.console),
        ) from None
    log.info("%s is %s.", path, kind)
    return made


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


def save_state(path: Path, made: MadeState) -> Path:
    """Write the state and its picture, and return the picture's path."""
    picture, way = path.with_suffix(".png"), path.with_suffix(WAY_SUFFIX)
    files = {path: pack_state(made.data), picture: side_by_side(made.screen)}
    if len(made.script_screens) > 1:
        files[way] = png_bytes(contact_sheet(made.script_screens))
    replace_together(files)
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
    game_files: GameFiles, name: str, script: str | None, from_file: Path | None, overwrite: bool
) -> tuple[Path, Path, bool]:
    """The state's file, its picture, and whether it became the game's default."""
    rom, path = game_files.rom, state_path(game_files.folder, name)
    for taken in (path, path.with_suffix(".png"), path.with_suffix(WAY_SUFFIX)):
        if taken.exists() and not overwrite:
            raise FileError(taken, "exists. Choose another name, or give --force to replace it.")
    start = game_files.states()[0] if game_files.request.states else None
    inputs = parse_inputs(script or ("" if start or from_file else POWER_ON_INPUTS), rom.console)
    made = (
        _from_file(from_file.expanduser(), rom, inputs)
        if from_file
        else make_state(rom, start, inputs)
    )
    if from_file and not made.runs_on:
        log.warning(
            "%s: loads, but the game stands still. Unless it is paused, save it again in mGBA "
            "with no BIOS file, or reach the moment with 'retro-dqn record'.",
            from_file,
        )
    picture = save_state(path, made)
    return path, picture, adopt_as_default(game_files.folder, path)
