"""Each console's table of sprites, read from its core's own state.

A state is what stable-retro offers for every core, and its layout is fixed, since stored states
must keep loading.
"""

import struct
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from retro_dqn.integration.consoles import GBA, GENESIS
from retro_dqn.integration.state import GBA_SPRITE_TABLE

TILE_PIXELS = 8
ACROSS, DOWN = 1, 2  # the flips


class Sprite(NamedTuple):
    """In pixels of the screen. It may lie partly or wholly outside."""

    x: int
    y: int
    width: int
    height: int
    tiles: bytes  # row by row, in any format in which a clear tile is all zeros
    flips: int = 0
    stretch: float = 1  # by which `x` and all widths are still to be multiplied


class Screen(NamedTuple):
    width: int
    height: int
    is_stretched: bool  # if the game draws a narrower picture


SpriteTable = Callable[[bytes, Screen], Iterator[Sprite]]


class UnreadableStateError(ValueError):
    """It is too short, or lacks a field."""


def read_sprites(table: SpriteTable, state: bytes, screen: Screen) -> list[Sprite]:
    try:
        return list(table(state, screen))
    except (ValueError, IndexError, struct.error) as error:
        raise UnreadableStateError(error) from error


def _joined(state: bytes, starts: Iterable[int], size: int) -> bytes:
    return b"".join([state[start : start + size] for start in starts])


_GBA_DISPLAY_CONTROL = 0x400
_GBA_TILES = 0x11000
# By shape, and then by size.
_GBA_OUTLINES = (
    ((8, 8), (16, 16), (32, 32), (64, 64)),
    ((16, 8), (32, 8), (32, 16), (64, 32)),
    ((8, 16), (8, 32), (16, 32), (32, 64)),
)


def _gba(state: bytes, screen: Screen) -> Iterator[Sprite]:
    (control,) = struct.unpack_from("<H", state, _GBA_DISPLAY_CONTROL)
    are_shown, are_in_a_row = control & 0x1000, control & 0x40
    table = state[GBA_SPRITE_TABLE : GBA_SPRITE_TABLE + 1024] if are_shown else b""
    for first, second, third in struct.iter_unpack("<3H2x", table):
        if first & 0x300 == 0x200 or first & 0x800 or first >> 14 == 3:  # hidden, or a window
            continue
        width, height = _GBA_OUTLINES[first >> 14][second >> 14]
        x, y = second & 0x1FF, first & 0xFF
        if first & 0x200:  # it turns or grows inside a box of twice its size
            x, y = x + width // 2, y + height // 2
        x, y = (x + 64) % 512 - 64, (y + 64) % 256 - 64
        if x >= screen.width or y >= screen.height:
            continue
        row_bytes, rows = width * (8 if first & 0x2000 else 4), height // TILE_PIXELS
        start, stride = _GBA_TILES + 32 * (third & 0x3FF), row_bytes if are_in_a_row else 1024
        tiles = _joined(state, range(start, start + rows * stride, stride), row_bytes)
        yield Sprite(x, y, width, height, tiles, 0 if first & 0x100 else second >> 12 & 3)


_NES_PICTURE = (256, 240)  # of which the core cuts off the edges


def _nes(state: bytes, screen: Screen) -> Iterator[Sprite]:
    """Its tiles are in the cartridge, so their numbers stand for them."""
    table = state.index(b"SPRA\0\1\0\0") + 8
    is_tall = state[table + 256 + 8] & 0x20  # the next field has the registers
    left, top = (_NES_PICTURE[0] - screen.width) // 2, (_NES_PICTURE[1] - screen.height) // 2
    for y, tile, flags, x in struct.iter_unpack("4B", state[table : table + 256]):
        if y < 0xEF:
            tiles = bytes((1, tile)) * (2 if is_tall else 1)
            yield Sprite(x - left, y + 1 - top, 8, 16 if is_tall else 8, tiles, flags >> 6)


_SNES_TABLE = 2002  # within the block of the picture's processor
_SNES_SPRITE_CONTROL = 0x2101
# Small and large, by the top bits of that register.
_SNES_OUTLINES = (
    *(((8, 8), (16, 16)), ((8, 8), (32, 32)), ((8, 8), (64, 64)), ((16, 16), (32, 32))),
    *(((16, 16), (64, 64)), ((32, 32), (64, 64)), ((16, 32), (32, 64)), ((16, 32), (32, 32))),
)


def _snes_blocks(state: bytes) -> dict[bytes, int]:
    """Where each one begins, up to that of the registers."""
    at, starts = state.index(b"\n") + 1, dict[bytes, int]()
    while b"FIL" not in starts:
        starts[state[at : at + 3]] = at + 11
        at += 11 + int(state[at + 4 : at + 10])
    return starts


def _snes(state: bytes, screen: Screen) -> Iterator[Sprite]:
    blocks = _snes_blocks(state)
    table, video = blocks[b"PPU"] + _SNES_TABLE, blocks[b"VRA"]
    control = state[blocks[b"FIL"] + _SNES_SPRITE_CONTROL]
    pages = control % 4 << 14, (control % 4 << 14) + (1 + (control >> 3) % 4 << 13)
    entries = struct.iter_unpack("4B", state[table : table + 512])
    for number, (x, y, tile, flags) in enumerate(entries):
        extra = state[table + 512 + number // 4] >> number % 4 * 2
        width, height = _SNES_OUTLINES[control >> 5][extra >> 1 & 1]
        x, y = x - 256 * (extra & 1), y - 256 * (y >= screen.height)
        if x + width > 0 and y + height > 0:
            rows = (32 * ((tile + 16 * row) % 256) for row in range(height // TILE_PIXELS))
            starts = (video + (pages[flags & 1] + row) % 0x10000 for row in rows)
            yield Sprite(x, y, width, height, _joined(state, starts, 4 * width), flags >> 6)


def _gambatte_field(state: bytes, label: bytes, size: int) -> int:
    head = label + b"\0" + size.to_bytes(3, "big")
    return state.index(head) + len(head)


def _game_boy(state: bytes, screen: Screen) -> Iterator[Sprite]:
    table = _gambatte_field(state, b"hram", 512)
    video = state.index(b"vram\0", table + 512) + 8
    has_banks, height = state[video - 2] == 0x40, 16 if state[table + 0x140] & 4 else 8
    for y, x, tile, flags in struct.iter_unpack("4B", state[table : table + 160]):
        if x and y:
            start = video + 16 * (tile & ~1 if height == 16 else tile)
            start += 0x2000 * bool(has_banks and flags & 8)
            tiles = state[start : start + 2 * height]
            yield Sprite(x - 8, y - 16, 8, height, tiles, flags >> 5 & 3)


# Places in a state of Genesis Plus GX. The video registers lie at a fixed distance after its RAM.
_GENESIS_VIDEO = 74_789
_MASTER_SYSTEM_VIDEO = 9_248
_VIDEO_TO_REGISTERS = 0x10100
_MOST_GENESIS_SPRITES = 80
_MASTER_SYSTEM_PICTURE = (256, 192)  # of which the Game Gear shows the middle
_END_OF_THE_TABLE = 0xD0


def _genesis(state: bytes, screen: Screen) -> Iterator[Sprite]:
    """Each sprite names the next. Words are in the host's order, and tiles go by columns."""
    video, number = _GENESIS_VIDEO, 0
    is_wide = state[video + _VIDEO_TO_REGISTERS + 12] & 1
    table = video + ((state[video + _VIDEO_TO_REGISTERS + 5] & (0x7E if is_wide else 0x7F)) << 9)
    stretch = screen.width / (320 if is_wide else 256) if screen.is_stretched else 1
    for _ in range(_MOST_GENESIS_SPRITES):
        y, number, size, flags, x = struct.unpack_from("<H2B2H", state, table + 8 * number)
        across, down, first = (size >> 2 & 3) + 1, (size & 3) + 1, flags & 0x7FF
        order = (first + column * down + row for row in range(down) for column in range(across))
        tiles = _joined(state, (video + 32 * (tile % 0x800) for tile in order), 32)
        x, y = (x & 0x1FF) - 128, (y & 0x1FF) - 128
        width, height = TILE_PIXELS * across, TILE_PIXELS * down
        yield Sprite(x, y, width, height, tiles, flags >> 11 & 3, stretch)
        if not (number := number & 0x7F):
            return


def _master_system(state: bytes, screen: Screen) -> Iterator[Sprite]:
    video = _MASTER_SYSTEM_VIDEO
    registers = struct.unpack_from("7B", state, video + _VIDEO_TO_REGISTERS)
    if not registers[0] & 4:  # a mode of the older SG-1000
        return
    table, height = video + ((registers[5] & 0x7E) << 7), 16 if registers[1] & 2 else 8
    left = (_MASTER_SYSTEM_PICTURE[0] - screen.width) // 2 + (registers[0] & 8)
    top = max(_MASTER_SYSTEM_PICTURE[1] - screen.height, 0) // 2
    for number, y in enumerate(state[table : table + 64]):
        if y == _END_OF_THE_TABLE and screen.height <= _MASTER_SYSTEM_PICTURE[1]:
            return
        x, tile = state[table + 128 + 2 * number : table + 130 + 2 * number]
        start = video + ((registers[6] & 4) << 11) + 32 * (tile & ~1 if height == 16 else tile)
        tiles = state[start : start + 4 * height]
        yield Sprite(x - left, (y + 17) % 256 - 16 - top, 8, height, tiles)


SPRITE_TABLES: dict[str, SpriteTable] = {
    GBA: _gba,
    "Nes": _nes,
    "Snes": _snes,
    "GameBoy": _game_boy,
    "GbColor": _game_boy,
    GENESIS: _genesis,
    "Sms": _master_system,
    "GameGear": _master_system,
}
# The (height, width) of stable-retro's screen, which a table's places depend on.
SCREEN_SIZES = {
    GBA: (160, 240),
    "Nes": (224, 240),
    "Snes": (224, 256),
    "GameBoy": (144, 160),
    "GbColor": (144, 160),
    GENESIS: (224, 320),
    "Sms": (192, 256),
    "GameGear": (144, 160),
}
