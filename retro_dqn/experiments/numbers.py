"""The ways that games store numbers, decoded for whole arrays at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

INVALID = -1
BLANK = 10  # the tile after the digits, which many games draw for a leading zero

_BYTES = np.arange(256, dtype=np.int64)
_TENS, _UNITS = _BYTES >> 4, _BYTES & 15
# For each format: what one byte is worth, and the base between neighbouring bytes.
_FORMATS = {
    "u": (_BYTES, 256),
    "d": (np.where((_TENS < 10) & (_UNITS < 10), 10 * _TENS + _UNITS, INVALID), 100),
    # Many games keep a leading blank as 10, which stable-retro also reads as 0.
    "n": (np.where(_BYTES <= BLANK, _BYTES % 10, INVALID), 10),
    # The offset of a digit's picture, of 8 bytes. The top bit points to a blank one.
    "p": (np.where((_BYTES % 8 == 0) & (_BYTES % 128 < 80), _BYTES % 128 // 8, INVALID), 10),
    "h": (np.where(_BYTES < 100, _BYTES, INVALID), 100),
}


@dataclass(frozen=True)
class NumberType:
    """Binary ("u"), BCD ("d") or a digit to a byte ("n"), as in stable-retro's type names.

    stable-retro has no name for 0 to 99 in each byte ("h"), for digits times 8 ("p"), for bytes
    that lie `stride` apart, or for digits that are tile numbers from `zero` on.
    """

    format: Literal["u", "d", "n", "h", "p"]
    width: int
    big_endian: bool = False
    stride: int = 1
    zero: int = 0

    def __str__(self) -> str:
        order = "|" if self.width == 1 else ">" if self.big_endian else "<"
        return f"{order}{self.format}{self.width}"

    @property
    def is_named(self) -> bool:
        """stable-retro's "n" reads only the low four bits of each byte."""
        return self.stride == 1 and self.format not in "hp" and self.zero % 16 == 0

    @property
    def base(self) -> int:
        return _FORMATS[self.format][1]

    @property
    def capacity(self) -> int:
        return self.base**self.width

    @property
    def powers(self) -> range:
        """Of the base, for each byte in the order of addresses."""
        return range(self.width)[:: -1 if self.big_endian else 1]

    def decode(self, data: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """uint8 [..., byte] to int64 [..., start], with INVALID where a digit is none.

        A number's bytes are neighbours in `data`, whatever the stride.
        """
        worth = np.roll(_FORMATS[self.format][0], self.zero)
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

    def value_of(self, data: Sequence[int]) -> int:
        worth = _FORMATS[self.format][0]
        digits = [int(worth[(byte - self.zero) % 256]) for byte in data]
        parts = (digit * self.base**power for digit, power in zip(digits, self.powers, strict=True))
        return INVALID if INVALID in digits else sum(parts)

    def encode(self, value: int) -> list[int]:
        digits = [value // self.base**power % self.base for power in self.powers]
        if self.format == "d":
            return [digit // 10 * 16 + digit % 10 for digit in digits]
        return [(digit * (8 if self.format == "p" else 1) + self.zero) % 256 for digit in digits]


BYTE = NumberType("u", 1)
BLANKS = {BLANK: NumberType("n", 1), 128: NumberType("p", 1)}  # what each value may be a blank of
NUMBER_TYPES = [
    BYTE,
    NumberType("d", 1),
    *(NumberType("u", width, big) for width in (2, 3, 4) for big in (False, True)),
    *(NumberType("d", width, big) for width in (2, 3, 4) for big in (False, True)),
    *(NumberType("n", width, big) for width in (2, 3, 4, 5, 6) for big in (False, True)),
]


def score_types(zero: int) -> list[NumberType]:
    """Those too that only a score takes. `zero` is the byte that may stand for the digit 0."""
    digits = [type_ for type_ in NUMBER_TYPES if type_.format == "n"]
    pairs = [type_ for type_ in NUMBER_TYPES if type_.format == "d" and type_.width > 1]
    decimal = digits + pairs + [replace(type_, format="h") for type_ in pairs]
    decimal += [replace(type_, zero=zero) for type_ in digits if zero]
    decimal += [replace(type_, format="p") for type_ in digits]
    spread = [replace(type_, stride=stride) for stride in (1, 2, 4) for type_ in decimal]
    return list(dict.fromkeys(NUMBER_TYPES + spread))


@dataclass(frozen=True)
class Place:
    address: int
    type: NumberType

    @staticmethod
    def of(entry: Mapping[str, Any]) -> "Place":
        """From an entry of data.json. Signed numbers are read as unsigned."""
        *order, form, width = entry["type"].replace("i", "u")
        return Place(
            entry["address"], NumberType(form, int(width), order[0] == ">" and width > "1")
        )

    def __str__(self) -> str:
        if self.type.is_named:
            return f"0x{self.address:X}:{self.type}"
        return "digits at " + ", ".join(f"0x{address:X}" for address in self.span)

    @property
    def span(self) -> range:
        stride = self.type.stride
        return range(self.address, self.address + self.type.width * stride, stride)

    @property
    def lowest_address(self) -> int:
        return self.span[-1 if self.type.big_endian else 0]

    @property
    def entry(self) -> dict[str, Any]:
        """As data.json has it."""
        return {"address": self.address, "type": str(self.type)}

    def offsets_in(self, addresses: np.ndarray) -> np.ndarray | None:
        offsets = np.searchsorted(addresses, self.span).clip(max=len(addresses) - 1)
        return offsets if (addresses[offsets] == self.span).all() else None

    def is_upper_part_of(self, whole: "Place") -> bool:
        return self.lowest_address != whole.lowest_address and self.lowest_address in whole.span

    def retyped(self, type_: NumberType) -> "Place":
        """Another reading with the same lowest byte."""
        return Place(self.lowest_address - Place(0, type_).lowest_address, type_)

    def terms(self, name: str) -> dict[str, tuple[dict[str, Any], float]]:
        """Entries for data.json, each with its weight: a byte each, where the type has no name."""
        type_ = self.type
        if type_.is_named:
            return {name: (self.entry, 1)}
        each = {"type": "|d1" if type_.format == "d" else "|u1"}
        mask, unit = ({"mask": 120}, 8) if type_.format == "p" else ({}, 1)
        return {
            f"{name}_{worth}": (
                {"address": address, **each, **mask},
                worth / unit if mask else worth,
            )
            for address, worth in zip(self.span, (type_.base**p for p in type_.powers), strict=True)
        }
