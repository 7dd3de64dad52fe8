"""episodes.csv, as a run writes it or as a spreadsheet has saved it again."""

import csv
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from retro_dqn.config.documents import read_text
from retro_dqn.errors import FileError

MAX_BYTES = 256 << 20
COLUMNS = ("step", "episode", "return", "length", "seconds", "ending")
_OWN_COLUMNS = (*COLUMNS, "state")
_FORMULA_MARKS = ("=", "+", "-", "@", "\t")
_ESCAPED = tuple(f"'{mark}" for mark in _FORMULA_MARKS)
_WHOLE = re.compile(r"-?\d{1,20}", re.ASCII)


def _as_text(name: str) -> str:
    """A cell that no spreadsheet runs, or splits."""
    name = "'" * name.startswith(_FORMULA_MARKS) + " ".join(name.splitlines())
    return '"{}"'.format(name.replace('"', '""')) if re.search(r'[",;]', name) else name


def column_of(variable: str) -> str:
    """A variable's column has its name, unless one of the table's own has that."""
    name = " ".join(variable.splitlines()).strip()
    return f"final_{name}" if name.lower() in (*_OWN_COLUMNS, "") else name


def header(variables: Sequence[str]) -> str:
    return ",".join([*_OWN_COLUMNS, *map(_as_text, variables)])


class Row(NamedTuple):
    step: int
    episode: int
    raw_return: float
    length: int
    seconds: float
    ending: str
    state: str = ""
    variables: Mapping[str, int] = MappingProxyType({})  # by column, at the episode's end

    def line(self, variables: Sequence[str]) -> str:
        *counts, seconds, ending, state, values = self
        cells = [*map(str, counts), f"{seconds:.2f}", ending, _as_text(state)]
        return ",".join([*cells, *(str(values.get(name, "")) for name in variables)])


def _number(text: str, delimiter: str, is_count: bool = False) -> float:
    if text.isdecimal():  # most are, and a long run has a million
        return int(text[:20])
    text = re.sub(r"[\s']", "", text)
    groups = "[.,]" if is_count else "," if delimiter == "," else "$^"
    if re.fullmatch(rf"-?[1-9]\d{{0,2}}({groups}\d{{3}})+", text):
        text = re.sub(groups, "", text)
    elif text.rfind(",") > text.rfind("."):  # a decimal comma
        text = text.replace(".", "").replace(",", ".")
    if not math.isfinite(number := float(text.replace(",", ""))):
        raise ValueError(text)
    return number


def _row(cells: list[str], delimiter: str, variables: Mapping[str, int]) -> Row:
    step, episode, length = (round(_number(cells[n], delimiter, True)) for n in (0, 1, 3))
    raw_return, seconds = (_number(cells[n], delimiter) for n in (2, 4))
    ending, state, *_ = *map(str.strip, cells[5:]), ""
    return Row(step, episode, raw_return, length, seconds, ending, state, variables)


def _variables(cells: list[str], columns: Mapping[str, int]) -> dict[str, int]:
    """A user's own columns hold other things."""
    known = {name: cells[place] for name, place in columns.items() if place < len(cells)}
    return {name: int(cell) for name, cell in known.items() if _WHOLE.fullmatch(cell)}


def read_rows(path: Path) -> list[Row]:
    """In the order of the episodes, whatever the order of the rows and columns."""
    text = read_text(path, MAX_BYTES)
    lines = [line for line in text.splitlines() if line.strip("\0,;\t ") and line[:4] != "sep="]
    if not lines:
        return []
    delimiter = max(",;\t", key=re.sub('"[^"]*"', "", lines[0]).count)
    try:
        titles, *table = csv.reader(lines, delimiter=delimiter)
        names = [name.strip().lower() for name in titles]
        places = [names.index(name) for name in (*COLUMNS, *{"state"}.intersection(names))]
        if table and len(table[-1]) <= max(places):  # a live or killed run's can be unfinished
            table.pop()
        others = {
            title[title.startswith(_ESCAPED) :]: place
            for place, title in enumerate(titles)
            if place not in places
        }
        rows = [
            _row([cells[place] for place in places], delimiter, _variables(cells, others))
            for cells in table
        ]
    except (IndexError, ValueError, csv.Error):
        raise FileError(
            path,
            f"needs the columns {', '.join(COLUMNS)}, with a number in each but the last. Put "
            "back the file that the run wrote.",
        ) from None
    return sorted(rows, key=lambda row: row.episode)
