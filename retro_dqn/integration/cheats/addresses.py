"""From the ways that other tools name a place in RAM to the address that stable-retro reads."""

from retro_dqn.integration.consoles import ATARI, GBA, Console

_GBA_EXTERNAL, _GBA_INTERNAL = range(0x02000000, 0x02040000), range(0x03000000, 0x03008000)
_SNES, _GENESIS = range(0x7E0000, 0x800000), range(0xFF0000, 0x1000000)
_SEGA_8_BIT, _PC_ENGINE = range(0xC000, 0xE000), range(0xF80000, 0xF82000)
_GAME_BOY = {
    "main": range(0xC000, 0xE000),
    "cartridge": range(0xA000, 0xC000),
    "high": range(0xFF80, 0xFFFF),
}
_GAME_BOY_BANKED = range(0xD000, 0xE000)
_GAME_BOY_SHOWN_BANKS = (0, 1)  # at those addresses, bank 0 also means bank 1
_PC_ENGINE_RAM_BANKS = (0, 0xF8)  # 0 where a file names no bank
_MEMORIES = {
    "Nes": {"main": range(0x800), "cartridge": range(0x6000, 0x8000)},
    "Snes": {"main": _SNES},
    GBA: {"main": _GBA_EXTERNAL, "internal": _GBA_INTERNAL},
    ATARI: {"main": range(0x80, 0x100)},
    "PCEngine": {"main": _PC_ENGINE},
    **dict.fromkeys(("GameBoy", "GbColor"), _GAME_BOY),
    **{name: {"main": _SEGA_8_BIT} for name in ("Sms", "GameGear")},
    **{name: {"main": _GENESIS} for name in ("Genesis", "32x", "SCD")},
}
# BizHawk's domains and Mesen's memory types, in lower case and with no spaces.
_NAMES = {
    "main": "r ram mainram mainmemory 68kram ewram work nesinternalram snesworkram gbworkram "
    "smsworkram pceworkram gbaextworkram wram",
    "cartridge": "s w cartram batteryram nesworkram nessaveram gbcartram",
    "high": "hram gbhighram",
    "internal": "iwram gbaintworkram",
}
_BUSES = ("", "systembus", "m68kbus", "nesmemory", "snesmemory", "gameboymemory", "smsmemory")


def on_the_bus(console: Console, address: int) -> int | None:
    """With mirrors undone. None for what is not RAM."""
    memories = _MEMORIES.get(console.name, {})
    main = memories.get("main")
    if console.name == "Nes" and address < 0x2000:
        address %= 0x800
    elif main == _SNES and address >> 16 & 0x7F < 0x40 and address & 0xFFFF < 0x2000:
        address = _SNES.start + (address & 0xFFFF)
    elif main == _GENESIS and address & 0xFFFFFF >= 0xE00000:
        address = _GENESIS.start + (address & 0xFFFF)
    elif main == _SEGA_8_BIT and 0xE000 <= address < 0xFE00:  # the Game Boy's too
        address -= 0x2000
    elif main == _PC_ENGINE and address >> 13 in (1, 0xF8):
        address = _PC_ENGINE.start + address % 0x2000
    return address if any(address in memory for memory in memories.values()) else None


def in_bank(console: Console, bank: int, address: int) -> int | None:
    """The address on the bus, or None if stable-retro shows another bank's byte there.

    Of RAM that a game switches, it always shows the first bank.
    """
    memories = _MEMORIES.get(console.name, {})
    if memories.get("main") == _SNES:  # its banks are the upper part of an address
        return on_the_bus(console, bank << 16 | address)
    if (found := on_the_bus(console, address)) is None:
        return None
    if found in memories.get("cartridge", ()):
        is_shown = bank == 0
    elif memories is _GAME_BOY and found in _GAME_BOY_BANKED:
        is_shown = bank in _GAME_BOY_SHOWN_BANKS
    else:
        is_shown = memories["main"] != _PC_ENGINE or bank in _PC_ENGINE_RAM_BANKS
    return found if is_shown else None


def in_memory(console: Console, name: str, offset: int) -> int | None:
    """`name` is a domain of BizHawk's, or a memory type of Mesen's."""
    name, memories = name.lower().replace(" ", ""), _MEMORIES.get(console.name, {})
    if name in _BUSES:
        return on_the_bus(console, offset)
    kind = next((kind for kind, names in _NAMES.items() if name in names.split()), None)
    if name == "wram" and console.name == "Nes":
        kind = "cartridge"
    elif name == "combinedwram":
        is_internal = offset >= len(_GBA_EXTERNAL)
        kind, offset = (
            ("internal", offset - len(_GBA_EXTERNAL)) if is_internal else ("main", offset)
        )
    memory = memories.get(kind or "", range(0))
    return memory[offset] if offset < len(memory) else None


def in_retroarch(console: Console, offset: int, width: int) -> int | None:
    """Its own cheats count through the core's memory, as that lies in the host.

    Some files give a bus address instead, which lies beyond any such count.
    """
    memories = _MEMORIES.get(console.name, {})
    is_on_the_bus = any(offset in memory for memory in memories.values())
    if is_on_the_bus and offset >= len(memories["main"]):
        return offset
    if console.name == GBA:
        is_internal = offset < len(_GBA_INTERNAL)
        name, offset = ("iwram", offset) if is_internal else ("ewram", offset - len(_GBA_INTERNAL))
        return in_memory(console, name, offset)
    if console.swaps_bytes and width == 1:
        offset ^= 1
    return in_memory(console, "ram", offset)
