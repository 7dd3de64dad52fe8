"""Boot a game with a battery save: a .sav or .srm file, which is only ever read."""

import logging
import zlib
from pathlib import Path

import numpy as np

from retro_dqn.config.documents import read_limited
from retro_dqn.emulation.emulator import Emulator
from retro_dqn.emulation.probe import seconds_for
from retro_dqn.errors import FileError
from retro_dqn.experiments.inputs import confirming_buttons, pressing
from retro_dqn.integration.consoles import GBA
from retro_dqn.integration.rom import Rom
from retro_dqn.integration.saves import MOST_SAVE_BYTES, split_save, with_save
from retro_dqn.integration.state import Snapshot, State
from retro_dqn.tools.states.foreign import is_a_state, unzip_retroarch
from retro_dqn.workers.pool import run_in_worker
from retro_dqn.workers.process import WorkerLost

log = logging.getLogger("retro_dqn")

_MOST_CLOCK_BYTES = 64  # emulators append a cartridge's real-time clock
# Nintendo's libraries leave their name in a GBA ROM.
_GBA_CHIPS = {
    b"EEPROM_V": (512, 8 << 10),
    b"SRAM_V": (32 << 10,),
    b"SRAM_F_V": (32 << 10,),
    b"FLASH_V": (64 << 10,),
    b"FLASH512_V": (64 << 10,),
    b"FLASH1M_V": (128 << 10,),
}
# Gambatte gives a Game Boy cartridge whole banks of RAM, also where its chip has less.
_GAME_BOY_KIND = 0x147  # places in the ROM's header
_GAME_BOY_RAM_CODE = 0x149
_GAME_BOY_SMALLER_CHIPS = {1: 2 << 10, 5: 64 << 10}  # by that code
_MBC2_KINDS = (5, 6)
_MBC2_CELLS = 512  # of four bits each
_PACKED_MBC2_BYTES = 256  # as mGBA writes it
_ROUNDS, _ROUND_FRAMES = 16, 64  # of each walk through the menus


def _smaller_game_boy_sizes(rom: Rom) -> list[int]:
    if rom.data[_GAME_BOY_KIND] in _MBC2_KINDS:
        return [_PACKED_MBC2_BYTES, _MBC2_CELLS]
    size = _GAME_BOY_SMALLER_CHIPS.get(rom.data[_GAME_BOY_RAM_CODE])
    return [size] if size else []


def _as_gambatte_holds(save: bytes, size: int) -> bytes:
    """A small chip answers at every address of its space, so a game may use any copy of it."""
    if len(save) == _PACKED_MBC2_BYTES:  # the low half first; the missing bits read as ones
        save = bytes(0xF0 | cell for byte in save for cell in (byte & 15, byte >> 4))
    return save * (size // len(save))


def _sizes(emulator: Emulator) -> list[int]:
    """Those that a save of this game may have, from the smallest."""
    if emulator.console.core == "gambatte" and (size := len(emulator.save_memory())):
        return [*_smaller_game_boy_sizes(emulator.rom), size]
    if emulator.console.name != GBA:
        return [len(emulator.save_memory())]
    named = [sizes for name, sizes in _GBA_CHIPS.items() if name in emulator.rom.data]
    return sorted({size for sizes in named or _GBA_CHIPS.values() for size in sizes})


def _fitted(emulator: Emulator, path: Path, save: bytes) -> bytes:
    """Emulators pad a save to the largest chip's size, and Sega's drop its unused end."""
    rom, sizes = emulator.rom, _sizes(emulator)
    if not any(sizes):
        raise FileError(path, f"has no place in {rom.path.name}, which has no save memory.")
    if emulator.console.core == "genesis_plus_gx" and len(save) <= sizes[0]:
        return save
    for size in reversed(sizes):
        rest = save[size:]
        if len(save) >= size and (len(rest) <= _MOST_CLOCK_BYTES or len(set(rest)) == 1):
            if emulator.console.core == "gambatte":
                return _as_gambatte_holds(save[:size], sizes[-1])
            return save[:size]
    wanted = " or ".join(f"{size:,}" for size in sizes)
    raise FileError(
        path,
        f"has the wrong size: {len(save):,} bytes, where a save of {rom.path.name} has {wanted}. "
        "It is cut short, or another game's. Give this game's own .sav or .srm.",
    )


def _screens(emulator: Emulator, start: State, buttons: list[str]) -> list[int]:
    """Checksums along one way through the menus."""
    emulator.restore(start)
    checksums = []
    for number in range(_ROUNDS):
        emulator.play(pressing(emulator.console, buttons[number % len(buttons)], 8))
        emulator.play([emulator.no_buttons] * (_ROUND_FRAMES - 8))
        checksums.append(zlib.crc32(np.ascontiguousarray(emulator.screen()).data))
    return checksums


def _boot(emulator: Emulator, path: Path, save: bytes) -> tuple[bytes, bool]:
    """The state at power-on, and whether the save changes anything that the game shows.

    A save does not name its game, so only the game can tell whether it is its own.
    """
    save, power_on = _fitted(emulator, path, save), Snapshot(path, emulator.zeroed_snapshot())
    starts = []
    for memory in (emulator.save_memory(), save):
        emulator.restore(power_on)
        emulator.boot_with(memory)
        starts.append(Snapshot(path, emulator.zeroed_snapshot()))
    first, second, *_ = confirming_buttons(emulator.console) * 2
    by_other_items = (["NOOP", move, first, move, second] for move in ("DOWN", "RIGHT"))
    for buttons in ([first, second], *by_other_items, ["NOOP"]):
        if _screens(emulator, starts[0], buttons) != _screens(emulator, starts[1], buttons):
            return starts[1].data, True
    if emulator.save_memory()[: len(save)] != save:
        raise FileError(
            path,
            f"is another game's save, or damaged: {emulator.rom.path.name} erases it, and plays "
            "as with no save. Give this game's own .sav or .srm.",
        )
    return starts[1].data, False


def _read(path: Path) -> bytes:
    save = unzip_retroarch(path, read_limited(path, MOST_SAVE_BYTES))
    if is_a_state(save):
        raise FileError(path, "is a save state, and no battery save. Give it as --from FILE.")
    if len(set(save)) < 2:
        raise FileError(path, "is blank: nothing was saved in it. Save in the game, and quit.")
    return save


def boot_with_save(rom: Rom, path: Path) -> State:
    save, seconds = _read(path), seconds_for(8 * _ROUNDS * _ROUND_FRAMES)
    try:
        data, is_used = run_in_worker(Emulator, rom, _boot, path, save, seconds=seconds)
    except WorkerLost as lost:
        raise lost.blamed_on(path, "when it booted with this", "Is it this game's save?") from None
    if not is_used:
        log.warning(
            "%s: may be another game's save, or hold no progress: %s shows the same first menus "
            "without it.",
            *(path, rom.path.name),
        )
    return State(path, data)


def add_save(state: State, rom: Rom, path: Path) -> State:
    """For a state that was made elsewhere, and needs the save that went with it."""
    if not (save := split_save(boot_with_save(rom, path).data)[1]):
        raise FileError(
            path, f"is not needed: a {rom.console.name} state holds its own save. Give only one."
        )
    return State(state.path, with_save(split_save(state.data)[0], save))
