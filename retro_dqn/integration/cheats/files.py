"""Read RetroArch's .cht, BizHawk's .wch, Mesen's .mlb and a linker's .sym."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from retro_dqn.config.documents import read_text
from retro_dqn.errors import FileError
from retro_dqn.integration.cheats.addresses import in_bank, in_memory, in_retroarch
from retro_dqn.integration.cheats.codes import encrypts_the_rest, ram_writes
from retro_dqn.integration.cheats.symbols import read_symbols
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
    big_endian: bool = False

    @property
    def role(self) -> Role | None:
        """What its name suggests."""
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", self.name).lower()
        return next((role for role, pattern in _ROLES.items() if re.search(pattern, words)), None)


@dataclass(frozen=True)
class Cheats:
    """The `skipped` entries patch the ROM, are encrypted, or lie outside the RAM we see."""

    entries: Sequence[Cheat] = ()
    skipped: int = 0

    def as_json(self) -> dict[str, int]:
        return {"addresses": len(self.entries), "skipped": self.skipped}


class _Place(NamedTuple):
    """An address of None is not in RAM. `is_reversed` is against the console's own byte order."""

    address: int | None
    width: int
    is_reversed: bool = False


# For each entry of a file, its name and its places.
_Entries = Iterator[tuple[str, Sequence[_Place]]]


def _retroarchs_own(cheat: dict[str, str], console: Console) -> list[_Place]:
    """It reads the core's memory as that lies in the host, where any word is little-endian."""
    offset = int(cheat["address"])
    width = {"4": 2, "5": 4}.get(cheat.get("memory_search_size", ""), 1)
    if console.swaps_bytes and offset % 2:  # those bytes are no neighbours in the console
        return [_Place(in_retroarch(console, offset + byte, 1), 1) for byte in range(width)]
    is_reversed = cheat.get("big_endian", "").lower() in ("true", "1")
    return [_Place(in_retroarch(console, offset, width), width, is_reversed)]


def _retroarch(lines: list[str], console: Console) -> _Entries:
    cheats: dict[int, dict[str, str]] = {}
    for line in lines:
        if match := re.match(r"cheat(\d{1,9})_(\w+)\s*=(.*)", line, re.I):
            cheats.setdefault(int(match[1]), {})[match[2].lower()] = match[3].strip(' "\t')
    is_encrypted = False
    for _, cheat in sorted(cheats.items()):
        name, code, address = (cheat.get(key, "") for key in ("desc", "code", "address"))
        is_encrypted |= encrypts_the_rest(code, console)
        handler = cheat.get("handler", "0" if code else "1")
        if re.fullmatch("[0-9]{1,10}", address) and handler == "1":
            yield name, _retroarchs_own(cheat, console)
        elif code:  # others are headings
            writes = [] if is_encrypted else ram_writes(code, console)
            yield name, [_Place(*write) for write in writes]


_WATCH = re.compile(
    r"(?P<number>\w{5}\t)?(?P<address>[0-9a-f]{1,8})\t(?P<size>[bwd])\t\w\t(?P<order>[01])"
    r"(?:\t(?P<rest>.*))?",
    re.I,
)


def _bizhawk(lines: list[str], console: Console) -> _Entries:
    """FCEUX and Gens write much the same, with a running number first and no domain."""
    domain = ""
    for line in lines:
        domain = line[7:] if line.lower().startswith("domain ") else domain
        if not (watch := _WATCH.match(line)):
            continue
        own, is_named, note = (watch["rest"] or "").partition("\t")
        is_domain = is_named or (not watch["number"] and in_memory(console, own, 0) is not None)
        its_domain, name = (own, note) if is_domain else (domain, own)
        address = in_memory(console, its_domain, int(watch["address"], 16))
        # BizHawk's column says "big-endian", and that of the others "not the console's order".
        is_marked = watch["order"] == "1"
        is_reversed = is_marked if watch["number"] else is_marked != console.swaps_bytes
        yield name, [_Place(address, 1 << "bwd".index(watch["size"].lower()), is_reversed)]


_LABEL = re.compile(r"(\w+):([0-9a-f]{1,8})(?:-([0-9a-f]{1,8}))?:(.*)", re.I)
_NES_WORK_RAM = {"w", "nesworkram"}
_NES_SAVE_RAM = {"s", "nessaveram"}


def _mesen(lines: list[str], console: Console) -> _Entries:
    labels = [match for line in lines if (match := _LABEL.match(line))]
    # A cartridge with both kinds of RAM has them as banks, and its work RAM is the first.
    has_work_ram = any(match[1].lower() in _NES_WORK_RAM for match in labels)
    for match in labels:
        first, (label, _, comment) = int(match[2], 16), match[4].partition(":")
        width = int(match[3] or match[2], 16) - first + 1
        is_hidden = has_work_ram and match[1].lower() in _NES_SAVE_RAM
        address = None if is_hidden else in_memory(console, match[1], first)
        yield label or comment, [_Place(address, min(max(width, 1), 8))]


def _symbols(lines: list[str], console: Console) -> _Entries:
    for symbol in read_symbols(lines):
        yield symbol.name, [_Place(in_bank(console, symbol.bank, symbol.address), symbol.width)]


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
        in_ram = [
            Cheat(name, address, width, big_endian=width > 1 and is_reversed != console.swaps_bytes)
            for address, width, is_reversed in places
            if address is not None
        ]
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
        "lie elsewhere, such as in a bank that stable-retro does not show.",
        *(path, len(found), console.name, skipped),
    )
    return Cheats(found, skipped)


def read_cheats(paths: Sequence[Path], console: Console) -> Cheats:
    files = [_read(path.expanduser(), console) for path in paths]
    entries = dict.fromkeys(cheat for file in files for cheat in file.entries)
    return Cheats([*entries], sum(file.skipped for file in files))
