"""The symbol files of assemblers and linkers, which all go by the name .sym."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_HEX = "[0-9a-f]"
_NAME = r"(?P<name>[^\s,;(=][^\s,;]*)"
_LONG_ADDRESS = rf"(?:0x)?(?P<address>{_HEX}{{8,16}})"
_SIZE = rf"(?P<size>{_HEX}{{8,16}})"
# The first that fits a line is taken, so those with more columns come first.
_FORMS = [
    re.compile(form, re.I)
    for form in (
        # RGBDS, WLA DX and PCEAS
        rf"(?P<bank>{_HEX}{{1,4}}):(?P<address>{_HEX}{{4}})\s+{_NAME}",
        rf"(?P<bank>{_HEX}{{2}})\s+(?P<address>{_HEX}{{4}})\s+{_NAME}",
        # ld65
        rf"al\s+(?:\w:)?(?P<address>{_HEX}{{4,8}})\s+\.?{_NAME}",
        # objdump -t, with seven columns of flags and a section
        rf"{_LONG_ADDRESS} [a-z! ]{{7}} \S+\s+{_SIZE}\s+(?:\.hidden\s+)?{_NAME}",
        # the same, as decompilation projects shorten it to a scope and a size
        rf"{_LONG_ADDRESS}\s+[a-z!]\s+{_SIZE}\s+{_NAME}",
        # readelf -s
        rf"\d+:\s+{_LONG_ADDRESS}\s+(?P<count>\d{{1,9}}|0x{_HEX}+)(?:\s+\w+){{4}}\s+{_NAME}",
        # nm, No$GBA and ld's map
        rf"{_LONG_ADDRESS}\s+(?:{_SIZE}\s+)?(?:[a-z?]\s+)?{_NAME}",
        # DASM, asm6 and lists of equates
        rf"(?P<name>[a-z_.][\w.]*):?\s+(?:(?:=|equ)\s*(?:\$|0x))?(?P<address>{_HEX}{{2,8}})\b",
    )
]
# These tell a debugger where code and data begin, and name no variable.
_MARKS = re.compile(r"\$[adt](\..*)?|\.(arm|thumb|pool|text|data|bss|(byt|wrd|dbl|asc):.*)?", re.I)
_WIDTHS = (1, 2, 4)  # anything of another size is an array or a struct


class Symbol(NamedTuple):
    name: str
    address: int
    bank: int
    width: int


def _symbol(fields: dict[str, str]) -> Symbol:
    size = int(fields.get("size") or "0", 16)
    if fields.get("count", "").isdecimal():
        size = int(fields["count"])
    bank, width = int(fields.get("bank", "0"), 16), size if size in _WIDTHS else 1
    return Symbol(fields["name"], int(fields["address"], 16), bank, width)


def read_symbols(lines: list[str]) -> Iterator[Symbol]:
    section = "[labels]"
    for line in lines:
        if line.startswith("["):
            section = line.lower()
        if section != "[labels]":  # WLA DX's other sections hold constants
            continue
        match = next(filter(None, (form.match(line) for form in _FORMS)), None)
        if match and not _MARKS.fullmatch(match["name"]):
            yield _symbol(match.groupdict())
