"""Where a new state begins: at another emulator's state, in a movie, or with a battery save."""

import logging
import random
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from retro_dqn.emulation.emulator import Emulator
from retro_dqn.emulation.movie_timing import with_timing
from retro_dqn.emulation.probe import PROBE_SECONDS
from retro_dqn.emulation.state_maker import make_state
from retro_dqn.errors import FileError
from retro_dqn.integration.consoles import GBA
from retro_dqn.integration.inputs import parse_inputs
from retro_dqn.integration.movie import check_movie_fits, is_movie, read_movie
from retro_dqn.integration.problems import reporting
from retro_dqn.integration.rom import Rom
from retro_dqn.integration.saves import split_save, with_save
from retro_dqn.integration.state import State, check_state_fits
from retro_dqn.tools.game_files import GameFiles
from retro_dqn.tools.states.battery import add_save, boot_with_save
from retro_dqn.tools.states.core_versions import for_our_version
from retro_dqn.tools.states.cores.refusal import Unconvertible
from retro_dqn.tools.states.foreign import not_loaded, read_foreign_state
from retro_dqn.tools.states.from_movie import state_in_movie
from retro_dqn.workers.pool import run_in_worker
from retro_dqn.workers.process import WorkerLost

log = logging.getLogger("retro_dqn")

_PROVEN_BYTES = 1024


class Origin(NamedTuple):
    """A state or a movie to begin at, the moment in that movie, and a battery save."""

    file: Path | None = None
    seconds: float | None = None
    save: Path | None = None


def _loads_its_ram(emulator: Emulator, state: State) -> bool:
    """Some cores report success for a state that they passed over."""
    start, block = max(emulator.work_ram().items(), key=lambda block: len(block[1]))
    size = min(len(block), _PROVEN_BYTES)
    for offset, byte in enumerate(random.Random(0).randbytes(size)):
        emulator.poke(start + offset, "|u1", byte)
    emulator.restore(state)
    return emulator.ram()[start][:size] in state.data


def _converted(path: Path, rom: Rom) -> State:
    state, kind = read_foreign_state(path, rom.console)
    with reporting() as findings:
        check_state_fits(state, rom, findings)
    if rom.console.name != GBA:  # whose load is checked wherever it is loaded
        ours = make_state(rom, None, parse_inputs("", rom.console)).data
        (theirs, save), ours = split_save(state.data), split_save(ours)[0]
        try:
            data = for_our_version(rom, theirs, ours)
        except Unconvertible as reason:
            raise not_loaded(path, rom.console, reason) from None
        state, is_loaded = State(path, with_save(data, save)), False
        with suppress(FileError, WorkerLost):
            is_loaded = run_in_worker(Emulator, rom, _loads_its_ram, state, seconds=PROBE_SECONDS)
        if not is_loaded:
            raise not_loaded(path, rom.console, "it is cut, or of another game")
    log.info("%s is %s.", path, kind)
    return state


def first_state(game_files: GameFiles, origin: Origin) -> State | None:
    """None is power-on."""
    rom, path = game_files.rom, origin.file and origin.file.expanduser()
    start: State | None = None
    if path and is_movie(path):
        check_movie_fits(movie := read_movie(path), rom, game_files.name)
        if not movie.note:
            movie = with_timing(movie, rom, game_files.integration())
        start = state_in_movie(rom, movie, origin.seconds)
    elif path:
        start = _converted(path, rom)
    elif game_files.request.states:
        start = game_files.states()[0]
    if not (save := origin.save and origin.save.expanduser()):
        return start
    return add_save(start, rom, save) if start else boot_with_save(rom, save)
