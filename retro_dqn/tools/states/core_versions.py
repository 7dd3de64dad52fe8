"""Choose the converter for a state from another version of one of stable-retro's cores."""

import struct

from retro_dqn.integration.rom import Rom
from retro_dqn.tools.states.cores import fceumm, gambatte, genesis_plus_gx, snes9x
from retro_dqn.tools.states.cores.refusal import Unconvertible, cut_short

_CONVERTERS = {
    "fceumm": fceumm.convert,
    "gambatte": gambatte.convert,
    "genesis_plus_gx": genesis_plus_gx.convert,
    "snes9x": snes9x.convert,
}
# Stella 2014 kept our build's layout until July 2026, when its states grew longer.
_SAME_WHILE_AS_LONG = {"stella"}


def knows_retroarchs(core: str) -> bool:
    """Whether RetroArch's builds of this core were compared with stable-retro's."""
    return core == "mgba" or core in _CONVERTERS or core in _SAME_WHILE_AS_LONG


def for_our_version(rom: Rom, theirs: bytes, ours: bytes) -> bytes:
    """`ours` is our own core's state of the same ROM. Raises `Unconvertible`."""
    if rom.console.core not in _CONVERTERS:
        if len(theirs) != len(ours):
            raise Unconvertible(
                "it is cut, of another game, or from another version of its core, whose states "
                "cannot be converted"
            )
        return theirs
    try:
        return _CONVERTERS[rom.console.core](theirs, ours, rom)
    except (LookupError, ValueError, struct.error):
        raise cut_short() from None
