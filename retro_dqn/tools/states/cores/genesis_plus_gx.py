"""Genesis Plus GX's states: bare structs, whose layout has changed under one version's name.

So a layout is told by two landmarks, which lie after each of the changes: the PSG's four signs, and
a pointer at the end of the Z80's registers.
"""

import struct
from itertools import product
from typing import NamedTuple

from retro_dqn.integration.rom import Rom
from retro_dqn.tools.states.cores.refusal import Unconvertible

_VERSIONS = (b"GENPLUS-GX 1.7.5", b"GENPLUS-GX 1.7.6")
_HEADER_BYTES = 16
_PSG_DELTA_BYTES = 32  # which versions since September 2017 leave out
_PSG_BYTES = 92  # before those
_PSG_SIGNS = struct.Struct("<4i")  # the last of them
_POINTERS = range(1 << 32, 1 << 48)  # of a 64-bit program, as ours is
_POINTER_BYTES = 8
_FM_PORT_BYTES = 24  # the end of the Master System's FM chip, which has all that a game can read
_CD_MARK = b"SCD!"
_BANKS = 64  # a Genesis cartridge's map, which follows the Z80's pointer
_BOOT_ROM_BANK = 0xFE


class _Places(NamedTuple):
    """Byte positions in one of our own states."""

    fm_chip: int
    psg_deltas: int
    z80_pointer: int


_GENESIS = _Places(140_651, 144_367, 144_605)
_MASTER_SYSTEM = _Places(75_426, 81_186, 81_334)


def _has_our_layout(state: bytes, places: _Places) -> bool:
    pointer = state[places.z80_pointer :][:_POINTER_BYTES]
    if len(pointer) < _POINTER_BYTES or int.from_bytes(pointer, "little") not in _POINTERS:
        return False
    return set(_PSG_SIGNS.unpack_from(state, places.psg_deltas - _PSG_SIGNS.size)) <= {1, -1}


def _in_our_layout(theirs: bytes, places: _Places) -> bytes:
    """Later versions may have a byte for the FM chip's kind, and may lack the PSG's deltas."""
    for has_fm_kind, lacks_deltas in product((False, True), repeat=2):
        state = bytearray(theirs)
        if has_fm_kind and theirs[places.fm_chip :][:1] != b"\0":
            continue  # another kind has another struct
        if has_fm_kind:
            del state[places.fm_chip]
        if lacks_deltas:
            state[places.psg_deltas : places.psg_deltas] = bytes(_PSG_DELTA_BYTES)
        if _has_our_layout(bytes(state), places):
            return bytes(state)
    raise Unconvertible(
        "it is cut, of another console, or in a layout that cannot be converted, as that of a "
        "32-bit build is, or of the core's option for a Nuked FM chip"
    )


def convert(theirs: bytes, ours: bytes, rom: Rom) -> bytes:
    if not theirs.startswith(_VERSIONS):
        raise Unconvertible(
            f"it is in the format {theirs[:_HEADER_BYTES].decode('latin-1')!a}, and only 1.7.5 "
            "and 1.7.6 can be converted"
        )
    places = _GENESIS if _has_our_layout(ours, _GENESIS) else _MASTER_SYSTEM
    if theirs.startswith(ours[:_HEADER_BYTES]) and _has_our_layout(theirs, places):
        return theirs[: len(ours)]
    state = bytearray(_in_our_layout(theirs, places)[: len(ours)].ljust(len(ours), b"\0"))
    state[:_HEADER_BYTES] = ours[:_HEADER_BYTES]
    cartridge = state[places.z80_pointer + _POINTER_BYTES :][:_BANKS]
    if cartridge.startswith(_CD_MARK):
        raise Unconvertible("it is a later version's state of the Sega CD")
    if places == _GENESIS and _BOOT_ROM_BANK in cartridge:
        raise Unconvertible("it was saved while the console's boot ROM ran")
    if places == _MASTER_SYSTEM:
        # The FM chip's voices have changed their fields and their units, so they begin silent.
        voices = slice(places.fm_chip, places.psg_deltas - _PSG_BYTES - _FM_PORT_BYTES)
        state[voices] = ours[voices]
    return bytes(state)
