"""The ways that games store numbers, decoded for whole arrays at once."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

INVALID = -1

_BYTES = np.arange(256, dtype=np.int64)
_TENS, _UNITS = _BYTES >> 4, _BYTES & 15
# For each format: what one byte is worth, and the base between neighbouring bytes.
_FORMATS = {
    "u": (_BYTES, 256),
    "d": (np.where((_TENS < 10) & (_UNITS < 10), 10 * _TENS + _UNITS, INVALID), 100),
    "n": (np.where(_BYTES < 10, _BYTES, INVALID), 10),
}


@dataclass(frozen=True)
class NumberType:
    """Binary ("u"), BCD ("d") or a digit to a byte ("n"), as in stable-retro's type names."""

    format: Literal["u", "d", "n"]
    width: int
    big_endian: bool = False

    def __str__(self) -> str:
        order = "|" if self.width == 1 else ">" if self.big_endian else "<"
        return f"{order}{self.format}{self.width}"

    @property
    def base(self) -> int:
        return _FORMATS[self.format][1]

    @property
    def lowest_byte(self) -> int:
        return self.width - 1 if self.big_endian else 0

    def decode(self, data: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """uint8 [..., byte] to int64 [..., start], with INVALID where a digit is none."""
        worth = _FORMATS[self.format][0]
        values = np.zeros((*data.shape[:-1], len(starts)), np.int64)
        invalid = np.zeros(values.shape, bool)
        for offset in range(self.width) if self.big_endian else reversed(range(self.width)):
            digits = data[..., starts + offset]
            if self.format != "u":
                digits = worth[digits]
                invalid |= digits == INVALID
            values *= self.base
            values += digits
        values[invalid] = INVALID
        return values


NUMBER_TYPES = [
    NumberType("u", 1),
    NumberType("d", 1),
    *(NumberType("u", width, big) for width in (2, 3, 4) for big in (False, True)),
    *(NumberType("d", width, big) for width in (2, 3, 4) for big in (False, True)),
    *(NumberType("n", width, big) for width in (2, 3, 4, 5, 6) for big in (False, True)),
]


@dataclass(frozen=True)
class Place:
    address: int
    type: NumberType

    def __str__(self) -> str:
        return f"0x{self.address:08X} {self.type}"

    @property
    def span(self) -> range:
        return range(self.address, self.address + self.type.width)

    @property
    def lowest_address(self) -> int:
        return self.address + self.type.lowest_byte

    def is_upper_part_of(self, whole: "Place") -> bool:
        return self.lowest_address != whole.lowest_address and self.lowest_address in whole.span

    def retyped(self, type_: NumberType) -> "Place":
        """Another reading with the same lowest byte."""
        return Place(self.lowest_address - type_.lowest_byte, type_)
