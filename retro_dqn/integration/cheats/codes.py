"""The addresses that a cheat code writes to: raw, Action Replay, GameShark or CodeBreaker."""

import re
from collections.abc import Iterator

from retro_dqn.integration.cheats.addresses import in_bank, on_the_bus
from retro_dqn.integration.consoles import GBA, Console

# A code's address and its width in bytes. A value may have ? or X, for its user to fill in.
Write = tuple[int, int]
_HEX, _VALUE = "[0-9A-F]", "[0-9A-F?X]"
_RAW = re.compile(rf"({_HEX}{{2,8}}):({_VALUE}{{1,8}})")
_GBA_LINE = re.compile(rf"({_HEX}{{8}})[ +:-]*({_VALUE}{{8}}|{_VALUE}{{4}}|{_VALUE}{{2}})(?!\w)")
# Each console's own form, with the address's high and low part.
_GAME_SHARK = (
    rf"(?:0[01]|[89](?P<bank>{_HEX})){_VALUE}{{2}}(?P<low>{_HEX}{{2}})(?P<high>{_HEX}{{2}})"
)
_SEGA_8_BIT = rf"00(?P<high>{_HEX}{{2}})-?(?P<low>{_HEX}{{2}}){_VALUE}{{2}}"
_FORMS = {
    "Snes": rf"(?P<high>{_HEX}{{4}})(?P<low>{_HEX}{{2}}){_VALUE}{{2}}",
    "Genesis": rf"(?P<high>{_HEX}{{4}})(?P<low>{_HEX}{{2}})(?P<word>{_VALUE}{{4}})",
    "Nes": rf"(?:00)?(?P<high>0[0-7])(?P<low>{_HEX}{{2}})[ -]?{_VALUE}{{2}}",
    **dict.fromkeys(("GameBoy", "GbColor"), _GAME_SHARK),
    **dict.fromkeys(("Sms", "GameGear"), _SEGA_8_BIT),
}


def encrypts_the_rest(code: str, console: Console) -> bool:
    """CodeBreaker's line of type 9, which makes all that follow it look like plain codes."""
    line = _GBA_LINE.match(code.upper().strip()) if console.name == GBA else None
    return bool(line and line[1][0] == "9" and len(line[2]) == 4)


def _gba_writes(code: str) -> Iterator[Write]:
    lines = _GBA_LINE.finditer(code)
    for line in lines:
        kind, address, value = line[1][0], int(line[1][1:], 16), line[2]
        if len(value) == 8 and kind == "0" and line[1][1] in "024" and line[1][2] in "23":
            yield int(line[1][2]) << 24 | address & 0xFFFFF, int(line[1][1]) or 1  # Action Replay 3
        elif len(value) == 8 and kind in "012":  # GameShark
            yield address, 1 << int(kind)
        elif len(value) < 8 and kind in "0348":  # raw, or CodeBreaker
            yield address, {"0": len(value) // 2, "3": 1}.get(kind, 2)
            if kind == "4":  # its next line says how it repeats
                next(lines, None)


def _writes(code: str, console: Console) -> Iterator[Write]:
    form = re.compile(_FORMS.get(console.name, "$^"))
    for part in re.split("[+;,]", code):
        if match := _RAW.fullmatch(part := part.replace(" ", "")):
            address = int(match[1], 16)
            yield address, 1 if address % 2 or len(match[2]) <= 2 else 2 << (len(match[2]) > 4)
        elif match := form.fullmatch(part):
            address = int(match["high"] + match["low"], 16)
            bank = match.groupdict().get("bank")
            if not bank or in_bank(console, int(bank, 16), address) is not None:
                yield address, 2 if "word" in form.groupindex and not address % 2 else 1


def ram_writes(code: str, console: Console) -> list[Write]:
    """None come from a code that patches the ROM, as Game Genie's do, or that is encrypted."""
    code = code.upper()
    writes = _gba_writes(code) if console.name == GBA else _writes(code, console)
    on_bus = ((on_the_bus(console, address), width) for address, width in writes)
    return [(address, width) for address, width in on_bus if address is not None]
