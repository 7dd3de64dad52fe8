"""Read every changing place of some tapes as every type of number, and keep the best."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from retro_dqn.workbench.search.lab import Tape
from retro_dqn.workbench.search.numbers import INVALID, NUMBER_TYPES, NumberType, Place

_BYTES_AT_ONCE = 2048
_WIDEST = max(type_.width for type_ in NUMBER_TYPES)
_COARSE_SAMPLES = 16
_MOST_READINGS = 2000

# Each tape's values [sample, place] to a result for each place.
Judge = Callable[[list[np.ndarray]], np.ndarray]


@dataclass(frozen=True)
class Reading:
    place: Place
    score: float
    series: list[np.ndarray]

    @property
    def start(self) -> int:
        return int(self.series[0][0])

    @cached_property
    def has_fixed_last_digits(self) -> bool:
        base = self.place.type.base
        return not any(np.diff(values[values != INVALID] % base).any() for values in self.series)

    def first_change(self, direction: int, tapes: int | None = None) -> tuple[int, int] | None:
        """Among the first `tapes`: the tape, and the sample before the earliest move this way."""
        found = [
            (int(moves[0]), tape)
            for tape, values in enumerate(self.series[:tapes])
            if len(moves := np.flatnonzero(np.diff(values) * direction > 0))
        ]
        return min(found)[::-1] if found else None


def _changing_offsets(tapes: Sequence[Tape]) -> np.ndarray:
    counts = np.zeros(len(tapes[0].start), np.int64)
    for tape in tapes:
        counts += np.bincount(tape.offsets[tape.samples < tape.length], minlength=len(counts))
    return np.flatnonzero(counts)


def _readings_of(
    tapes: Sequence[Tape], addresses: np.ndarray, changing: np.ndarray, types: Sequence[NumberType]
) -> Iterator[tuple[NumberType, np.ndarray, np.ndarray, list[np.ndarray]]]:
    """For each type: the places' columns and addresses, and each tape's table of bytes."""
    around = np.unique(changing[:, None] + np.arange(1 - _WIDEST, _WIDEST))
    offsets = around[(around >= 0) & (around < len(addresses))]
    tables = [tape.columns(offsets) for tape in tapes]
    changes, at = np.isin(offsets, changing), addresses[offsets]
    for type_ in types:
        starts = np.arange(len(offsets) - type_.width + 1)
        whole = at[starts + type_.width - 1] == at[starts] + type_.width - 1
        touched = np.any([changes[starts + byte] for byte in range(type_.width)], axis=0)
        yield type_, starts[whole & touched], at, tables


def _usual_step(reading: Reading) -> float:
    steps = np.abs(np.concatenate([np.diff(values) for values in reading.series]))
    return float(np.median(steps[steps > 0])) if steps.any() else 0.0


def _plainest_of_each(readings: list[Reading]) -> list[Reading]:
    """Readings with one lowest byte are one variable: the best scored, then the plainest, stays."""

    def order(reading: Reading) -> tuple[float, ...]:
        type_ = reading.place.type
        return -round(reading.score, 6), _usual_step(reading), type_.width, type_.format != "u"

    kept: dict[int, Reading] = {}
    taken: set[int] = set()
    for reading in sorted(readings, key=lambda r: (r.has_fixed_last_digits, order(r))):
        place = reading.place
        lowest = place.lowest_address
        # Fixed last digits belong to a variable only if nothing plainer explains its other bytes.
        if lowest not in kept and (
            taken.isdisjoint(place.span) or not reading.has_fixed_last_digits
        ):
            kept[lowest] = reading
            taken.update(place.span)
    return sorted(kept.values(), key=order)


def scan(
    tapes: Sequence[Tape],
    addresses: np.ndarray,
    could_be: Judge,
    score: Judge,
    types: Sequence[NumberType] = NUMBER_TYPES,
) -> list[Reading]:
    """Readings with a score above 0, best first.

    `could_be` sees only a few samples of each tape, and cheaply rules most places out.
    """
    changing = _changing_offsets(tapes)
    readings: list[Reading] = []
    for first in range(0, len(changing), _BYTES_AT_ONCE):
        part = changing[first : first + _BYTES_AT_ONCE]
        for type_, starts, at, tables in _readings_of(tapes, addresses, part, types):
            starts = starts[type_.decode(tables[0][0], starts) != INVALID]
            coarse = [table[:: max(len(table) // _COARSE_SAMPLES, 1)] for table in tables]
            starts = starts[could_be([type_.decode(table, starts) for table in coarse])]
            if not len(starts):
                continue
            values = [type_.decode(table, starts) for table in tables]
            scores = score(values)
            for best in np.argsort(-scores)[: min(int((scores > 0).sum()), _MOST_READINGS)]:
                place = Place(int(at[starts[best]]), type_)
                readings.append(Reading(place, scores[best], [v[:, best].copy() for v in values]))
            readings = sorted(readings, key=lambda reading: -reading.score)[:_MOST_READINGS]
    return _plainest_of_each(readings)


def count_moves(values: Sequence[np.ndarray], direction: int) -> np.ndarray:
    """How often each place moved that way: [tape, place]."""
    return np.array([(np.diff(tape, axis=0) * direction > 0).sum(axis=0) for tape in values])


def depends_on_play(values: Sequence[np.ndarray]) -> np.ndarray:
    """Whether the tapes disagree while both still move. A clock that stops early does not."""
    differs = np.zeros(values[0].shape[1], bool)
    first = values[0]
    for other in values[1:]:
        length = min(len(first), len(other))
        moves_later = [
            np.logical_or.accumulate((tape[1:] != tape[:-1])[::-1], axis=0)[::-1][: length - 1]
            for tape in (first, other)
        ]
        unequal = first[1:length] != other[1:length]
        differs |= (unequal & moves_later[0] & moves_later[1]).any(axis=0)
        differs |= moves_later[0].any(axis=0) != moves_later[1].any(axis=0)
    return differs
