"""Games of a few instructions, each made to show one thing."""

from pathlib import Path

from retro_dqn.config.layers import merged
from retro_dqn.integration.consoles import consoles
from tests.support import write_files

# Zero page: the pad, and variables that a game may use.
PAD, X, Y, Z, CLOCK = 0xF0, 0x40, 0x42, 0x44, 0x46
_BUTTONS = ("RIGHT", "LEFT", "DOWN", "UP", "START", "SELECT", "B", "A")


def store(address, value):
    return bytes([0xA9, value, 0x85, address])


def add(address, amount):
    """To one byte, which wraps."""
    return bytes([0x18, 0xA5, address, 0x69, amount % 256, 0x85, address])


def add_wide(address, amount):
    return add(address, amount) + bytes([0xA5, address + 1, 0x69, amount >> 8, 0x85, address + 1])


def when(address, value, *code, mask=0xFF, holds=True):
    code = b"".join(code)
    return (
        bytes([0xA5, address, 0x29, mask, 0xC9, value, 0xD0 if holds else 0xF0, len(code)]) + code
    )


def pressing(button, *code):
    bit = 1 << _BUTTONS.index(button)
    return when(PAD, bit, *code, mask=bit)


TICK = add_wide(CLOCK, 1)


def nes_rom(each_frame, at_start=b""):
    """It draws nothing. The frame interrupt reads the pad, and runs `each_frame`."""
    setup = b"".join(store(address, 0) for address in range(X, CLOCK + 2)) + at_start
    wait_for_the_picture = bytes.fromhex("ad0220 10fb") * 2
    main = bytes.fromhex("78 a2ff 9a") + setup + wait_for_the_picture
    main += bytes.fromhex("a980 8d0020 b8 50fe")
    read_pad = bytes.fromhex("a201 8e1640 ca 8e1640") + bytes.fromhex("ad1640 6a 26f0") * 8
    program = (main.ljust(0x100, b"\0") + read_pad + each_frame + b"\x40").ljust(0x3FFA, b"\0")
    vectors = bytes.fromhex("0081 0080 0081")
    return b"NES\x1a\1\1".ljust(16, b"\0") + program + vectors + bytes(0x2000)


def six_button_rom():
    """A Genesis game whose header lists no such pad. Each frame of X adds 1 to 0xFF0010."""

    def select(level):
        return f"13fc 00{level:02x} 00a10003 4e71 4e71"

    until = "3039 00c00004 0800 0003 {}f4"  # the vertical blank is over, and then begins
    setup = "46fc2700 13fc 0040 00a10009 33fc 8144 00c00004"
    loop = until.format(66) + until.format(67) + (select(0x40) + select(0)) * 3
    # The larger pad now reads as all four directions, and then gives X, Y and Z.
    loop += "1239 00a10003" + select(0x40) + "1039 00a10003" + select(0)
    loop += "0201 000f 660c 0800 0002 6606 5279 00ff0010"
    code = bytes.fromhex(f"{setup} {loop} 4ef9 {0x200 + len(bytes.fromhex(setup)):08x}")
    header = b"SEGA GENESIS".ljust(0x90) + b"J".ljust(0x60) + b"U".ljust(0x10)
    return (bytes.fromhex("00fffe00 00000200").ljust(0x100, b"\0") + header + code).ljust(1 << 17)


def toy(
    rom, variables, reward, done=None, name="Toy", scenario=None, rom_name="rom.nes", **settings
):
    """A folder. A variable is an address, or that and a type."""
    typed = {k: v if isinstance(v, tuple) else (v, "|u1") for k, v in variables.items()}
    rules = {"reward": reward if "time" in reward or "script" in reward else {"variables": reward}}
    rules |= {"done": {"variables": done}} if done else {}
    # It draws no player, and looking for one takes a second.
    quick = {"view": "screen", "frontier_tries": 0, "skip_cut_scenes": False}
    config = merged({"env": quick}, settings.pop("config", {}))
    # So does trying its buttons. With `actions=None`, they are tried.
    console = next(c for c in consoles().values() if Path(rom_name).suffix in c.extensions)
    settings.setdefault("actions", console.default_actions)
    files = {
        rom_name: rom,
        "data.json": {"info": {k: {"address": a, "type": t} for k, (a, t) in typed.items()}},
        "scenario.json": rules | (scenario or {}),
        "retro-dqn.yaml": {"starts": {"Start": "wait 8"}, "config": config, **settings},
    }
    return write_files(Path(name).absolute(), files)


def at_least(value):
    return {"op": "greater-or-equal", "reference": value}
