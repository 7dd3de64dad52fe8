"""Read RetroArch's .cht, BizHawk's .wch, Mesen's .mlb and a linker's .sym."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from retro_dqn.config.documents import read_text
from retro_dqn.errors import FileError
from retro_dqn.integration.cheats.addresses import in_memory, in_retroarch, on_the_bus
from retro_dqn.integration.cheats.codes import encrypts_the_rest, ram_writes
from retro_dqn.integration.consoles import Console

log = logging.getLogger("retro_dqn")

MAX_BYTES, _LONGEST_LINE, _LONGEST_NAME = 8 << 20, 4096, 80
Role = Literal["boss", "player", "score", "progress"]
_HEALTH = r"health|energy|\bhp\b|hearts?\b|\blife\b|hit ?points"
_ROLES: dict[Role, str] = {
    "boss": rf"\b(boss|enem|opponent|cpu|p2\b|player 2).*({_HEALTH})|\b(one|1) hit (kill|ko)",
    "player": rf"{_HEALTH}|\blives\b|\bmen\b|\bships\b|\bballs\b",
    "score": r"(?<!high )(?<!hi )\bscore|points|coins|\bgems|money|\bgold\b|rings",
    "progress": r"\blevel|\bstage|\broom|\bworld|\bround|scroll|camera",
}


@dataclass(frozen=True)
class Cheat:
    """A named place in RAM, whatever kind of file it is from."""

    name: str
    address: int
    width: int = 1

    @property
    def role(self) -> Role | None:
        """What its name suggests."""
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", self.name).lower()
        return next((role for role, pattern in _ROLES.items() if re.search(pattern, words)), None)


@dataclass(frozen=True)
class Cheats:
    """The `skipped` entries patch the ROM, are encrypted, or lie outside RAM."""

    entries: Sequence[Cheat] = ()
    skipped: int = 0

    def as_json(self) -> dict[str, int]:
        return {"addresses": len(self.entries), "skipped": self.skipped}


# For each entry of a file, its name and its places. An address of None is not in RAM.
_Entries = Iterator[tuple[str, Sequence[tuple[int | None, int]]]]


def _retroarch(lines: list[str], console: Console) -> _Entries:
    cheats: dict[int, dict[str, str]] = {}
    for line in lines:
        if match := re.match(r"cheat(\d{1,9})_(\w+)\s*=(.*)", line, re.I):
            cheats.setdefault(int(match[1]), {})[match[2].lower()] = match[3].strip(' "\t')
    is_encrypted = False
    for _, cheat in sorted(cheats.items()):
        name, code, address = (cheat.get(key, "") for key in ("desc", "code", "address"))
        is_encrypted |= encrypts_the_rest(code, console)
        if re.fullmatch("[0-9]{1,10}", address) and cheat.get("handler", "01"[not code]) == "1":
            width = {"4": 2, "5": 4}.get(cheat.get("memory_search_size", ""), 1)
            yield name, [(in_retroarch(console, int(address), width), width)]
        elif code:  # others are headings
            yield name, [] if is_encrypted else ram_writes(code, console)


def _bizhawk(lines: list[str], console: Console) -> _Entries:
    """FCEUX and Gens write much the same, with a running number first and no domain."""
    domain = ""
    for line in lines:
        domain = line[7:] if line.lower().startswith("domain ") else domain
        if match := re.match(
            r"(\w{5}\t)?([0-9a-f]{1,8})\t([bwd])\t\w\t[01](?:\t(.*))?", line, re.I
        ):
            own, is_named, note = (match[4] or "").partition("\t")
            is_domain = is_named or (not match[1] and in_memory(console, own, 0) is not None)
            its_domain, name = (own, note) if is_domain else (domain, own)
            address = in_memory(console, its_domain, int(match[2], 16))
            yield name, [(address, 1 << "bwd".index(match[3].lower()))]


def _mesen(lines: list[str], console: Console) -> _Entries:
    for line in lines:
        if match := re.match(r"(\w+):([0-9a-f]{1,8})(?:-([0-9a-f]{1,8}))?:(.*)", line, re.I):
            first, (label, _, comment) = int(match[2], 16), match[4].partition(":")
            width = int(match[3] or match[2], 16) - first + 1
            yield label or comment, [(in_memory(console, match[1], first), min(max(width, 1), 8))]


_SYMBOLS = [
    re.compile(form, re.I)
    for form in (
        r"(?P<bank>[0-9a-f]{1,4}):(?P<address>[0-9a-f]{4})\s+(?P<name>\S+)",  # RGBDS, WLA DX
        r"al\s+(?:\w:)?(?P<address>[0-9a-f]{4,8})\s+\.?(?P<name>\S+)",  # ld65
        r"(?:0x)?(?P<address>[0-9a-f]{8,16})\s+(?:[0-9a-f]{8,16}\s+)?(?:[a-z]\s+)?(?P<name>\S+)",
        r"(?P<name>[a-z_.][\w.]*)\s+(?:=\s*\$)?(?P<address>[0-9a-f]{2,6})\b",  # DASM, asm6
    )
]


def _symbols(lines: list[str], console: Console) -> _Entries:
    section = "[labels]"
    for line in lines:
        section = line.lower() if line.startswith("[") else section
        match = next(filter(None, (form.match(line) for form in _SYMBOLS)), None)
        if match and section == "[labels]":  # WLA DX's other sections hold constants
            bank = int(match.groupdict().get("bank", "0"), 16) * (console.name == "Snes")
            yield match["name"], [(on_the_bus(console, bank << 16 | int(match["address"], 16)), 1)]


_READERS: dict[str, Callable[[list[str], Console], _Entries]] = {
    ".cht": _retroarch,
    ".wch": _bizhawk,
    ".mlb": _mesen,
    ".sym": _symbols,
}


def _read(path: Path, console: Console) -> Cheats:
    if not (reader := _READERS.get(path.suffix.lower())):
        raise FileError(path, f"is no file of addresses. Give one of: {', '.join(_READERS)}.")
    lines = read_text(path, MAX_BYTES).splitlines()
    found, skipped = list[Cheat](), 0
    for name, places in reader([line.strip()[:_LONGEST_LINE] for line in lines], console):
        name = name.strip()[:_LONGEST_NAME]
        in_ram = [Cheat(name, address, width) for address, width in places if address is not None]
        found += in_ram
        skipped += not in_ram
    if not (found or skipped):
        raise FileError(
            path,
            "lists no address. Give RetroArch's .cht, BizHawk's .wch, Mesen's .mlb or a linker's "
            ".sym, as that program saves it.",
        )
    log.log(
        logging.INFO if found else logging.WARNING,
        "%s: %d addresses in the RAM of the %s. Skipped: %d that patch the ROM, are encrypted or "
        "lie elsewhere.",
        *(path, len(found), console.name, skipped),
    )
    return Cheats(found, skipped)


def read_cheats(paths: Sequence[Path], console: Console) -> Cheats:
    files = [_read(path.expanduser(), console) for path in paths]
    entries = dict.fromkeys(cheat for file in files for cheat in file.entries)
    return Cheats([*entries], sum(file.skipped for file in files))
