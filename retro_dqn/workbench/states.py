"""Make start states, and keep them where their game finds them."""

import json
import logging
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from retro_dqn.envs.emulator import Emulator
from retro_dqn.envs.probe import PROBE_SECONDS
from retro_dqn.envs.process import WorkerLost, WorkerProcess
from retro_dqn.errors import FileError, UserError
from retro_dqn.integration import store
from retro_dqn.integration.files import state_name
from retro_dqn.integration.finder import GameFolder
from retro_dqn.integration.findings import reporting
from retro_dqn.integration.inputs import parse_inputs
from retro_dqn.integration.rom import Rom
from retro_dqn.integration.state import State, check_state_fits, pack_state
from retro_dqn.system.atomic import replacing
from retro_dqn.workbench.foreign_states import read_foreign_state
from retro_dqn.workbench.game_files import GameFiles
from retro_dqn.workbench.pictures import contact_sheet, png_bytes, save_png

log = logging.getLogger("retro_dqn")

# The state that `new` makes when it is given none.
POWER_ON = "PowerOn"
POWER_ON_INPUTS = "wait 120"
WAY_SUFFIX = ".way.png"

_SLOWEST_FRAMES_PER_SECOND = 60
_RUN_ON_FRAMES = 30
_WAY_PICTURES, _LEAST_FRAMES_APART = 12, 20


@dataclass(frozen=True)
class MadeState:
    data: bytes
    screen: np.ndarray
    runs_on: bool = True
    # Screens along the input script, by their labels.
    way: dict[str, np.ndarray] = field(default_factory=dict)


class StateMaker:
    """Runs in a worker process."""

    def __init__(self, rom: Rom) -> None:
        self._emulator = Emulator(rom)

    def make(self, start: State | None, inputs: np.ndarray) -> MadeState:
        emulator = self._emulator
        if start:
            emulator.restore_verified(start)
            emulator.run_frame()
        way, every = {}, max(-(-len(inputs) // _WAY_PICTURES), _LEAST_FRAMES_APART)
        for frame, buttons in enumerate(inputs, 1):
            emulator.press(buttons)
            emulator.run_frame()
            if (len(inputs) - frame) % every == 0:
                way[f"frame {frame}"] = emulator.screen()
        # The picture comes from loading the result, as training will.
        made = State(start.path if start else Path("the new state"), emulator.snapshot())
        emulator.restore_verified(made)
        emulator.run_frame()
        return MadeState(made.data, emulator.screen(), self._runs_on(), way)

    def _runs_on(self) -> bool:
        seen = []
        for _ in range(3):
            for _ in range(_RUN_ON_FRAMES):
                self._emulator.run_frame()
            blocks = self._emulator.ram()
            seen.append([blocks[start] for start in sorted(blocks)[:2]])  # the GBA's work RAM
        return not seen[0] == seen[1] == seen[2]


def _converted(path: Path, rom: Rom) -> State:
    state, kind = read_foreign_state(path, rom.console)
    log.info("%s is %s.", path, kind)
    with reporting() as findings:
        check_state_fits(state, rom, findings)
    return state


def make_state(rom: Rom, start: State | None, inputs: np.ndarray) -> MadeState:
    seconds = PROBE_SECONDS + len(inputs) / _SLOWEST_FRAMES_PER_SECOND
    try:
        with WorkerProcess(StateMaker, rom) as worker:
            return worker.call("make", start, inputs, seconds=seconds)
    except WorkerLost as lost:
        raise FileError(
            start.path if start else rom.path,
            f"the emulator {lost.how} when it tried this. Is it of this console and game?",
        ) from None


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
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(pack_state(made.data))
    save_png(path.with_suffix(".png"), made.screen)
    if len(made.way) > 1:
        with replacing(path.with_suffix(WAY_SUFFIX)) as file:
            file.write(png_bytes(contact_sheet(made.way)))
        log.info("%s shows the way there.", path.with_suffix(WAY_SUFFIX))
    return path.with_suffix(".png")


def json_bytes(document: object) -> bytes:
    return (json.dumps(document, indent=2) + "\n").encode()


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
    if from_file:
        start = _converted(from_file.expanduser(), rom)
    script = script or ("" if start else POWER_ON_INPUTS)
    made = make_state(rom, start, parse_inputs(script, rom.console))
    if from_file and not made.runs_on:
        log.warning(
            "%s: loads, but the game stands still. Unless it is paused, save it again in mGBA "
            "with no BIOS file, or reach the moment with 'retro-dqn record'.",
            from_file,
        )
    picture = save_state(path, made)
    return path, picture, adopt_as_default(game_files.folder, path)
