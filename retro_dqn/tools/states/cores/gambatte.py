"""Gambatte's states: labelled fields, to which later versions have only added."""

from retro_dqn.integration.rom import Rom
from retro_dqn.tools.states.cores.refusal import Unconvertible, cut_short, unknown_field

_MOST_FIELDS = 1000
_SIZE_BYTES = 3
_WORK_RAM = b"wram"
_GREY_PALETTE = b"dmgpal"  # which builds before 2017, such as Debian 12's, do without
# What later versions add, up to June 2026. None of it bears on a game that our build can run.
_ADDED = {
    *(b"dut1hi", b"dut2hi"),  # the level of a square wave
    *(b"netsv", b"netsfc"),  # a link cable over the network
    *(b"schnomk", b"schnlct"),  # Sachen's cartridges
    *(b"huc3ram", b"h3baset", b"h3haltt", b"h3datat", b"h3writt", b"h3halt"),  # Hudson's HuC3
    *(b"h3shft", b"h3rv", b"h3mf", b"h3ircy", b"h3irac"),
}


def _fields(data: bytes) -> dict[bytes, slice]:
    """After a version and a thumbnail, each field has a label and a size."""
    at, fields = 5 + int.from_bytes(data[2:5], "big"), dict[bytes, slice]()
    for _ in range(_MOST_FIELDS):
        if at >= len(data) or not data[at]:
            return fields
        label_end = data.find(b"\0", at)
        start = label_end + 1 + _SIZE_BYTES
        stop = start + int.from_bytes(data[label_end + 1 : start], "big")
        if label_end < 0 or stop > len(data):
            break
        fields[data[at:label_end]] = slice(start, stop)
        at = stop
    raise cut_short()


def convert(theirs: bytes, ours: bytes, rom: Rom) -> bytes:
    """The core takes only a state of its own length, so ours gets the file's values."""
    given, own, merged = _fields(theirs), _fields(ours), bytearray(ours)
    if unknown := given.keys() - own.keys() - _ADDED:
        raise unknown_field("Gambatte", min(unknown), "is unknown")
    if missing := own.keys() - given.keys() - {_GREY_PALETTE}:
        raise unknown_field("Gambatte", min(missing), "is missing")
    if len(theirs[given[_WORK_RAM]]) != len(ours[own[_WORK_RAM]]):
        raise Unconvertible(
            "it is of a Game Boy where this ROM runs on a Game Boy Color, or the reverse. One that "
            "is saved with the core's option for the hardware on Auto may load"
        )
    for label, place in own.items():
        value = theirs[given[label]] if label in given else ours[place]
        if len(value) != place.stop - place.start:
            raise unknown_field("Gambatte", label, "has another size")
        merged[place] = value
    return bytes(merged)
