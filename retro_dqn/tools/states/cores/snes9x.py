"""Snes9x's states: a numbered format, and named blocks whose fields have no names."""

import re

from retro_dqn.integration.rom import Rom
from retro_dqn.tools.states.cores.refusal import Unconvertible, cut_short, unknown_field

_HEADER = re.compile(rb"#!s9xsnp:(\d{4})\n")
_BLOCK = re.compile(rb"(\w{3}):(\d{6}):")
_MOST_BLOCKS = 100

_OLDEST_FORMAT = 6  # Snes9x 1.52. Our core itself converts from there to its own
_OUR_FORMAT = 9  # 1.55
_PPU_HAS_A_LATCH = 11  # 1.57
_SOUND_HAS_TWO_REGISTER_SETS = 12  # 1.62
# The bytes by which each later format's blocks are longer than ours.
_GROWTH = {
    10: {b"CTL": 5},
    11: {b"CTL": 5, b"PPU": 3, b"TIM": 4},
    12: {b"CTL": 5, b"PPU": 3, b"TIM": 4},
}

_PPU_LATCH = 63  # the one new byte that is not at its block's end
_SECOND_SOUND_REGISTERS = slice(66_213, 66_341)  # the block keeps its length, by less padding
_TIMING_SETTINGS = 45  # from here on each build has its own values, and one field a new meaning
_BESIDE_THE_GAME = {b"NAM", b"SHO", b"MOV", b"MID"}  # the file's name, a screenshot and a movie
# No later state with one of these has been played on.
_COPROCESSORS = {b"SA1", b"SFX", b"CX4", b"DP1", b"ST0"}


def _blocks(data: bytes, at: int) -> dict[bytes, bytes]:
    blocks: dict[bytes, bytes] = {}
    for _ in range(_MOST_BLOCKS):
        if not (head := _BLOCK.match(data, at)):
            break
        at = head.end() + int(head[2])
        if at > len(data):
            raise cut_short()
        blocks[head[1]] = data[head.end() : at]
    return blocks


def _check_layout(given: dict[bytes, bytes], own: dict[bytes, bytes], version: int) -> None:
    if not _COPROCESSORS.isdisjoint(given):
        raise Unconvertible("it is a later Snes9x's state of a cartridge with its own processor")
    for tag in sorted((given.keys() | own.keys()) - _BESIDE_THE_GAME):
        if tag not in given:
            raise unknown_field("Snes9x", tag, "is missing")
        if tag not in own:
            raise unknown_field("Snes9x", tag, "is unknown")
        size = len(own[tag]) + _GROWTH[version].get(tag, 0)
        # Save memory is four times as long since 1.61, which few cartridges use.
        is_padded = tag == b"SRA" and len(set(given[tag][size:])) == 1
        if len(given[tag]) != size and not is_padded:
            raise unknown_field("Snes9x", tag, "has another size")


def convert(theirs: bytes, ours: bytes, rom: Rom) -> bytes:
    if not (header := _HEADER.match(theirs)):
        raise cut_short()
    version = int(header[1])
    if _OLDEST_FORMAT <= version <= _OUR_FORMAT:
        return theirs
    if version not in _GROWTH:
        raise Unconvertible(
            f"it is in Snes9x's format {version}, and only formats {_OLDEST_FORMAT} to "
            f"{max(_GROWTH)} can be converted"
        )
    given, own = _blocks(theirs, header.end()), _blocks(ours, header.end())
    _check_layout(given, own, version)
    given[b"NAM"] = own[b"NAM"]
    given[b"TIM"] = given[b"TIM"][:_TIMING_SETTINGS] + own[b"TIM"][_TIMING_SETTINGS:]
    if version >= _PPU_HAS_A_LATCH:
        given[b"PPU"] = given[b"PPU"][:_PPU_LATCH] + given[b"PPU"][_PPU_LATCH + 1 :]
    if version >= _SOUND_HAS_TWO_REGISTER_SETS:
        sound = bytearray(given[b"SND"])
        del sound[_SECOND_SOUND_REGISTERS]
        given[b"SND"] = bytes(sound).ljust(len(own[b"SND"]), b"\0")
    blocks = (b"%s:%06d:%s" % (tag, len(b), given[tag][: len(b)]) for tag, b in own.items())
    return (ours[: header.end()] + b"".join(blocks)).ljust(len(ours), b"\0")
