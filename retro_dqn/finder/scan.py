"""Read every changing place of some traces as every type of number, and keep the best."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from retro_dqn.finder.numbers import INVALID, NUMBER_TYPES, NumberType, Place
from retro_dqn.finder.trace import RamTrace

_BYTES_AT_ONCE = 2048
_WIDEST = max(type_.width for type_ in NUMBER_TYPES)
_COARSE_SAMPLES = 16
_MOST_READINGS = 2000

# Each trace's values [sample, place] to a result for each place.
Scoring = Callable[[list[np.ndarray]], np.ndarray]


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

    def first_change(self, direction: int, traces: int | None = None) -> tuple[int, int] | None:
        """Among the first `traces`: the trace, and the sample before the earliest move this way."""
        found = [
            (int(moves[0]), trace)
            for trace, values in enumerate(self.series[:traces])
            if len(moves := np.flatnonzero(np.diff(values) * direction > 0))
        ]
        return min(found)[::-1] if found else None


def _changing_offsets(traces: Sequence[RamTrace]) -> np.ndarray:
    counts = np.zeros(len(traces[0].start), np.int64)
    for trace in traces:
        counts += np.bincount(trace.offsets[trace.samples < trace.length], minlength=len(counts))
    return np.flatnonzero(counts)


def _readings_of(
    traces: Sequence[RamTrace],
    addresses: np.ndarray,
    changing: np.ndarray,
    types: Sequence[NumberType],
) -> Iterator[tuple[NumberType, np.ndarray, np.ndarray, list[np.ndarray]]]:
    """For each type: the places' columns and addresses, and each trace's table of bytes."""
    around = np.unique(changing[:, None] + np.arange(1 - _WIDEST, _WIDEST))
    offsets = around[(around >= 0) & (around < len(addresses))]
    tables = [trace.columns(offsets) for trace in traces]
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
    traces: Sequence[RamTrace],
    addresses: np.ndarray,
    could_be: Scoring,
    score: Scoring,
    types: Sequence[NumberType] = NUMBER_TYPES,
) -> list[Reading]:
    """Readings with a score above 0, best first.

    `could_be` sees only a few samples of each trace, and cheaply rules most places out.
    """
    changing = _changing_offsets(traces)
    readings: list[Reading] = []
    for first in range(0, len(changing), _BYTES_AT_ONCE):
        part = changing[first : first + _BYTES_AT_ONCE]
        for type_, starts, at, tables in _readings_of(traces, addresses, part, types):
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
    """How often each place moved that way: [trace, place]."""
    return np.array([(np.diff(trace, axis=0) * direction > 0).sum(axis=0) for trace in values])


def depends_on_play(values: Sequence[np.ndarray]) -> np.ndarray:
    """Whether the traces disagree while both still move. A clock that stops early does not."""
    differs = np.zeros(values[0].shape[1], bool)
    first = values[0]
    for other in values[1:]:
        length = min(len(first), len(other))
        moves_later = [
            np.logical_or.accumulate((trace[1:] != trace[:-1])[::-1], axis=0)[::-1][: length - 1]
            for trace in (first, other)
        ]
        unequal = first[1:length] != other[1:length]
        differs |= (unequal & moves_later[0] & moves_later[1]).any(axis=0)
        differs |= moves_later[0].any(axis=0) != moves_later[1].any(axis=0)
    return differs
