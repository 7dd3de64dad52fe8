"""A new integration from a ROM: blank, or with its start, actions, reward and ending found."""

import logging
import re
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from retro_dqn.config.documents import validate
from retro_dqn.emulation.state_maker import make_state
from retro_dqn.errors import FileError, UserError
from retro_dqn.experiments.numbers import Place
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.finder.findings import Code, Finding
from retro_dqn.finder.found import Found
from retro_dqn.finder.goals import Finder
from retro_dqn.finder.rules import Entries, Rules
from retro_dqn.finder.shown import find_shown
from retro_dqn.finder.suspects import Hints, Suspects, play_at_random
from retro_dqn.finder.table import TABLE_FILE, table_bytes
from retro_dqn.finder.traces.actions import find_pad
from retro_dqn.finder.traces.recordings import Recording
from retro_dqn.finder.traces.start import find_start
from retro_dqn.integration.cheats.files import Cheats, read_cheats
from retro_dqn.integration.folders import DEMO_FILE, GameFolder
from retro_dqn.integration.inputs import parse_inputs
from retro_dqn.integration.loader import read_settings
from retro_dqn.integration.rom import Rom, read_rom
from retro_dqn.integration.saves import split_save
from retro_dqn.integration.schema import Variable
from retro_dqn.integration.state import State
from retro_dqn.integration.written import Written
from retro_dqn.playback.pictures import contact_sheet
from retro_dqn.playback.stages import stage_display
from retro_dqn.setup.request import Request
from retro_dqn.system.opencv import png_bytes
from retro_dqn.tools.game_files import GameFiles
from retro_dqn.tools.new import scaffold
from retro_dqn.tools.new.bundled import bundled_rules
from retro_dqn.tools.new.movies import Movies, demo_bytes, read_recordings
from retro_dqn.tools.solving import best_buttons
from retro_dqn.tools.states.battery import boot_with_save
from retro_dqn.tools.states.continuing import continued
from retro_dqn.tools.states.saving import POWER_ON, POWER_ON_INPUTS, WAY_SUFFIX

log = logging.getLogger("retro_dqn")

MOMENTS_PICTURE = "moments.png"
_START = "Start"
_OWN_NAMES = ("boss", "clear", "score", "progress", "player", "level")
_ROLES = {"lives": "player", "health": "player"}


@dataclass(frozen=True)
class NewGame:
    """A blank one has no `found`. `script` leads to a start that was found."""

    folder: Path
    files: list[str]
    state: str
    found: Found | None = None
    script: str = ""
    cheats: Cheats = field(default_factory=Cheats)


@dataclass(frozen=True)
class _Start:
    state: State
    screen: np.ndarray
    script: str = ""
    warning: str = ""
    files: dict[str, bytes] = field(default_factory=dict)


def parse_variables(texts: Sequence[str]) -> Entries:
    entries = {}
    for text in texts:
        if not (match := re.fullmatch(r"(\w{1,64})=([$\w]{1,18}):(\S+)", text.strip(), re.ASCII)):
            raise UserError(
                f"--var {text:.60}: write NAME=ADDRESS:TYPE, as in 'score=0x7E0F34:<u2'."
            )
        name, address, type_ = match.groups()
        entry = {"address": int(address) if address.isdigit() else address, "type": type_}
        variable = validate(Variable, entry, f"--var {name}")
        name = name.lower() if name.lower() in _OWN_NAMES else name
        entries[_ROLES.get(name.lower(), name)] = variable.model_dump(exclude_none=True)
    return entries


def _game_files(folder: Path, rom: str | None, states: Sequence[str]) -> GameFiles:
    request = Request(str(folder.absolute()), rom, states)
    if rom:
        return GameFiles(request, GameFolder(folder), read_rom(Path(rom).expanduser()))
    if not folder.is_dir():
        raise UserError(f"Give --rom FILE: there is no folder {folder} with a ROM in it yet.")
    return GameFiles.open(request)


def _given_start(game_files: GameFiles) -> _Start | None:
    if not game_files.has_states():
        return None
    first, *others = game_files.states()
    if others:
        raise UserError(f"{game_files.folder.path} holds several states. Choose with --state.")
    made = make_state(game_files.rom, first, parse_inputs("", game_files.rom.console))
    return _Start(
        first, made.screen, read_settings(game_files.folder).starts.get(first.path.stem, "")
    )


def _scripted_start(rom: Rom, name: str, script: str, booted: State | None) -> _Start:
    """A script that needs a save cannot stand in for its state, and is not kept."""
    made = make_state(rom, booted, parse_inputs(script, rom.console))
    way = {name + WAY_SUFFIX: png_bytes(contact_sheet(made.script_screens))}
    return _Start(
        State(Path(f"{name}.state"), made.data), made.screen, "" if booted else script, files=way
    )


def _found_start(rom: Rom, booted: State | None) -> _Start:
    log.info("Looking for the inputs that lead from power-on into play.")
    booted = booted and continued(rom, booted)
    with TracerPool(rom, booted) as pool:
        found = find_start(pool)
    if found.is_blank:
        raise FileError(
            rom.path,
            f"showed nothing, so stable-retro's {rom.console.name} emulator cannot "
            "run it. Try another copy or version of the game.",
        )
    return replace(_scripted_start(rom, _START, found.script, booted), warning=found.warning)


def _recorded_start(rom: Rom, recording: Recording) -> _Start:
    state = State(Path(f"{_START}.state"), recording.state.data)
    return _Start(state, make_state(rom, state, parse_inputs("", rom.console)).screen)


def _search(rom: Rom, state: State, rules: Rules, actions: Sequence[str], steps: int) -> np.ndarray:
    with tempfile.TemporaryDirectory(prefix="retro-dqn-") as scratch:
        folder = Path(scratch, "fight")
        files = scaffold.rom_files(rom) | scaffold.state_files(folder, state)
        scaffold.write_files(folder, rom, files | scaffold.found_rules(rom, rules, actions, {}))
        return best_buttons(Request(str(folder)), steps)


def _find(rom: Rom, state: State, hints: Hints, recordings: Sequence[Recording]) -> Found:
    search = partial(_search, rom, state)
    with TracerPool(rom, state) as pool:
        for name, entry in hints.variables.items():
            if Place.of(entry).offsets_in(pool.addresses) is None:
                raise UserError(
                    f"--var {name}: 0x{entry['address']:X} is outside work RAM, which lies within "
                    f"0x{pool.addresses[0]:X} to 0x{pool.addresses[-1]:X}. Hexadecimal needs 0x."
                )
        if recordings:
            is_open = hints.goal == "auto" and hints.variables.keys() <= {"level"}
            return find_shown(
                pool, recordings, hints, bundled_rules(rom) if is_open else None, search
            )
        log.info("Trying the buttons.")
        pad = find_pad(pool)
        return Finder(Suspects(pool, pad, hints, play_at_random(pool, pad)), search).find()


def _found_files(folder: Path, rom: Rom, start: _Start, found: Found) -> dict[str, bytes]:
    starts, rules = {start.state.path.stem: start.script} if start.script else {}, found.proof.rules
    files = scaffold.found_rules(rom, rules, found.actions, starts, found.is_usable)
    files[MOMENTS_PICTURE] = png_bytes(
        contact_sheet({"the start": start.screen} | found.proof.pictures)
    )
    files[TABLE_FILE] = table_bytes({role: ranked.all for role, ranked in found.suspects.items()})
    if found.demo and (demo := demo_bytes(rom, folder.absolute().name, found.demo, rules)):
        files[DEMO_FILE] = demo
    return files


@stage_display()
def create_start(folder: Path, rom: Rom) -> None:
    """A folder with a start in play, and no rules yet."""
    start = _found_start(rom, None)
    if start.warning:
        log.warning("The start may not be in play: %s. --state gives another.", start.warning)
    files = scaffold.rom_files(rom) | scaffold.state_files(folder, start.state) | start.files
    scaffold.write_files(folder, rom, files)


@stage_display()
def create_game(
    folder: Path,
    rom_file: str | None,
    states: Sequence[str],
    hints: Hints | None,
    cheat_files: Sequence[Path] = (),
    save: Path | None = None,
    movies: Movies | None = None,
    approve: Callable[[Found], None] = lambda found: None,
) -> NewGame:
    """With no hints it is blank. Nothing is written if `approve` raises."""
    game_files = _game_files(folder, rom_file, states)
    rom = game_files.rom
    files, cheats = scaffold.rom_files(rom), read_cheats(cheat_files, rom.console)
    booted = boot_with_save(rom, save.expanduser()) if save else None
    start = None if booted or (movies and not states) else _given_start(game_files)
    if hints is None:
        start = start or _scripted_start(rom, POWER_ON, POWER_ON_INPUTS, booted)
        files |= scaffold.state_files(folder, start.state) | scaffold.blank_rules(rom)
        scaffold.write_files(folder, rom, files)
        return NewGame(folder, sorted(files), start.state.path.stem)

    to_come = [*scaffold.RULE_FILES, MOMENTS_PICTURE, TABLE_FILE, *([DEMO_FILE] if movies else [])]
    is_correction = bool(hints.variables or movies)
    scaffold.refuse_overwriting(folder, rom, files | dict.fromkeys(to_come), is_correction)
    recordings = read_recordings(rom, movies) if movies else []
    if recordings:
        start = start or _recorded_start(rom, recordings[0])
    elif start is None or start.state.path.stem == POWER_ON:
        # The state that a blank folder has at power-on may carry a save.
        booted = booted or (start.state if start and split_save(start.state.data)[1] else None)
        start = _found_start(rom, booted)
    files |= scaffold.state_files(folder, start.state) | start.files
    scaffold.refuse_overwriting(folder, rom, dict(files), is_correction)

    found = _find(rom, start.state, replace(hints, cheats=cheats.entries), recordings)
    # A reward and a loss in fresh trials show that the start is in play.
    if start.warning and found.findings:
        not_in_play = Finding(Code.START_NOT_IN_PLAY, (start.warning,))
        found = replace(found, findings=[not_in_play, *found.findings])
    approve(found)
    files |= _found_files(folder, rom, start, found)
    record = Written.of(files, found.is_usable, found.verdict)
    scaffold.write_files(folder, rom, files, is_correction, record)
    return NewGame(folder, sorted(files), start.state.path.stem, found, start.script, cheats)
