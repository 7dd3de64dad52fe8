"""For each console, a ROM that draws one solid sprite of 8 by 8 pixels, and nothing else."""

from tests.fixtures.foreign.counters import _rom
from tests.toys import nes_rom


def _stores(*pairs):
    """For the 6502 and the 65816: each value to its address."""
    return b"".join(bytes([0xA9, value, 0x8D, *at.to_bytes(2, "little")]) for at, value in pairs)


def _nes():
    palette = [(0x2006, 0x3F), (0x2006, 0x10), (0x2007, 0x0F), *[(0x2007, 0x30)] * 3]
    entry = [(0x2003, 0), *((0x2004, value) for value in (69, 2, 0, 90))]
    hide_all = bytes.fromhex("a9ff a200 8d0420 e8 d0fa")
    rom = nes_rom(_stores((0x2001, 0)) + hide_all + _stores(*palette, *entry, (0x2001, 0x1E)))
    return rom[:-0x2000] + _rom(0x2000, {0x20: b"\xff" * 16})


def _snes():
    tile = [(0x2115, 0x80), (0x2116, 0x20), (0x2117, 0), *[(0x2118, 0xFF), (0x2119, 0xFF)] * 16]
    entry = [(0x2102, 0), (0x2103, 0), *((0x2104, value) for value in (90, 70, 2, 0x30))]
    colour = [(0x2121, 143), (0x2122, 0xFF), (0x2122, 0x7F)]
    code = _stores((0x2100, 0x80), *tile, *entry, *colour, (0x212C, 0x10), (0x2100, 0x0F))
    header = {0x7FC0: b"SPRITE".ljust(21) + b"\x20\0\7", 0x7FDC: "FFFF0000", 0x7FFC: "0080"}
    return _rom(0x20000, {0: b"\x78" + code + b"\x80\xfe", **header})


def _game_boy(is_in_colour):
    def stores(*pairs):
        return b"".join(bytes([0x3E, v, 0xEA, *at.to_bytes(2, "little")]) for at, v in pairs)

    screen_off = bytes.fromhex("f3 f044 fe90 38fa af e040")
    clear_the_table = bytes.fromhex("2100fe 06a0 22 05 20fc")
    tile = [(0x8020 + n, 0xFF) for n in range(16)]
    entry = [(0xFE00 + n, value) for n, value in enumerate((86, 98, 2, 0))]
    colours = [(0xFF47, 0), (0xFF48, 0xE4), (0xFF6A, 0x86), (0xFF6B, 0), (0xFF6B, 0)]
    code = screen_off + clear_the_table + stores(*tile, *entry, *colours, (0xFF40, 0x83))
    header = {0x100: "C35001", 0x134: b"SPRITE", 0x143: "80" if is_in_colour else "00"}
    return _rom(0x8000, header | {0x150: code + b"\x18\xfe"})


def _master_system():
    def write(command, *data):
        ports = [(0xBF, command & 0xFF), (0xBF, command >> 8), *((0xBE, byte) for byte in data)]
        return b"".join(bytes([0x3E, value, 0xD3, port]) for port, value in ports)

    registers = b"".join(map(write, (0x8004, 0x82FF, 0x85FF, 0x86FB)))
    sprite = write(0x4040, *[0xFF] * 32) + write(0x7F00, 69, 0xD0) + write(0x7F80, 90, 2)
    code = b"\xf3" + registers + sprite + write(0xC03E, 0xFF, 0xFF) + write(0x8140) + b"\x18\xfe"
    return _rom(0x8000, {0: code, 0x7FF0: b"TMR SEGA"})


ROMS = {
    "rom.nes": _nes(),
    "rom.sfc": _snes(),
    "rom.gb": _game_boy(False),
    "rom.gbc": _game_boy(True),
    "rom.sms": _master_system(),
    "rom.gg": _master_system(),
}
