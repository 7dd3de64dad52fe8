"""Places that mostly move one way, judged from recorded play alone.

The highest byte that moves in any counter moves one way itself, until the game resets it. So
single bytes are ranked first, which is quick on any size of RAM, and then joined to lower ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from retro_dqn.experiments.numbers import (
    BLANKS,
    BYTE,
    INVALID,
    NUMBER_TYPES,
    Place,
    score_types,
)
from retro_dqn.experiments.plays import Plays
from retro_dqn.experiments.trace import RamTrace

_BYTES_EXAMINED = 200  # each costs a pass over every trace


@dataclass(frozen=True, eq=False)
class Counter:
    """`runs` has each play's values, up to the first move the wrong way, or a leap to 0."""

    place: Place
    runs: Sequence[np.ndarray]
    resets: int
    peaceful: int  # the first plays, which made no attack

    @staticmethod
    def of(plays: Plays, place: Place, direction: int) -> "Counter":
        series, runs = plays.series(place), []
        moves = [np.diff(values) * direction for values in series]
        ordinary = max(m[v[1:] > 0].max(initial=0) for m, v in zip(moves, series, strict=True))
        for values, steps in zip(series, moves, strict=True):
            is_cleared = (values[1:] == 0) & (steps > (ordinary or np.inf))
            wrong = np.flatnonzero((steps < 0) | (values[1:] == INVALID) | is_cleared)
            runs.append(values[: wrong[0] + 1] if len(wrong) else values)
        return Counter(place, runs, sum(int((steps < 0).sum()) for steps in moves), plays.peaceful)

    @property
    def start(self) -> int:
        return int(self.runs[0][0])

    @property
    def moves(self) -> np.ndarray:
        """How many, in each play."""
        return np.array([np.count_nonzero(np.diff(values)) for values in self.runs])

    @property
    def gains(self) -> np.ndarray:
        return np.array([abs(int(values[-1] - values[0])) for values in self.runs])

    @property
    def steps(self) -> np.ndarray:
        steps = np.abs(np.concatenate([np.diff(values) for values in self.runs]))
        return steps[steps > 0]

    @property
    def idle_share(self) -> float:
        """How far it moved with no attack made, as a share of its start."""
        return self.gains[: self.peaceful].sum() / max(self.start, 1)

    @cached_property
    def follows_play(self) -> bool:
        """Whether two plays disagree while both still move. A clock that stops early does not."""
        first, *others = self.runs
        for other in others:
            lasts = [np.flatnonzero(np.diff(run)).max(initial=-1) + 1 for run in (first, other)]
            both = slice(1, min(lasts) + 1)
            moves_alone = min(lasts) == 0 < max(lasts) and min(len(first), len(other)) > 1
            if moves_alone or (first[both] != other[both]).any():
                return True
        return False

    @property
    def is_restless(self) -> bool:
        """It moves at most samples, or in long stretches, as a position does."""
        moved = np.concatenate([np.diff(values) != 0 for values in self.runs])
        in_a_row = np.count_nonzero(moved[1:] & moved[:-1])
        return bool(2 * moved.sum() > len(moved) or in_a_row > 0.9 * moved.sum())

    @property
    def is_even(self) -> bool:
        """It ticks at a steady rate, as a clock or fuel does."""
        ticks = [np.diff(np.flatnonzero(np.diff(values))) for values in self.runs]
        gaps = np.concatenate([gaps for gaps in ticks if len(gaps) >= 3] or [np.zeros(0)])
        return bool(len(gaps) and np.mean(np.abs(gaps - np.median(gaps)) <= 1) >= 0.85)


def _byte_counts(trace: RamTrace, direction: int) -> np.ndarray:
    """[count, offset]: moves before the first wrong one; of those, by 1; all; wrong; in a row."""
    offsets, samples, size = trace.offsets, trace.samples, len(trace.start)
    was_blank = (
        np.isin(trace.olds, [*BLANKS]) & (trace.start[offsets] == trace.olds) & (direction > 0)
    )
    steps = (trace.news.astype(np.int16) - np.where(was_blank, 0, trace.olds)) * direction
    is_wrong, first_wrong = steps < 0, np.full(size, trace.length)
    first_wrong[offsets[is_wrong][::-1]] = samples[is_wrong][::-1]
    is_cleared = (trace.news == 0) & (steps > 1)
    is_early = (samples < first_wrong[offsets]) & ~trace.in_bulk & ~is_cleared
    in_a_row = np.append(False, (np.diff(offsets) == 0) & (np.diff(samples) == 1))[: len(offsets)]
    kinds = (is_early, is_early & (steps == 1), slice(None), is_wrong, in_a_row)
    counts = np.array([np.bincount(offsets[kind], minlength=size) for kind in kinds], np.int32)
    counts[3, trace.dropped] = trace.length
    return counts


def rank_bytes(plays: Plays, direction: int, quiet: int = 0) -> np.ndarray:
    """The offsets that move this way, best first. They may not move in the first `quiet` plays."""
    traces, start = plays.traces, plays.traces[0].start
    totals, (longest, moved_in) = np.zeros((5, len(start))), np.zeros((2, len(start)))
    is_out = np.zeros(len(start), bool)
    for number, trace in enumerate(traces):
        counts = _byte_counts(trace, direction)
        totals += counts
        longest, moved_in = np.maximum(longest, counts[0]), moved_in + (counts[0] > 0)
        is_out |= (counts[0] > 0) & (number < quiet)
    early, by_one, changes, wrong, in_a_row = totals
    points = 2 * np.log2(longest.clip(1, 6)) + np.log2(moved_in.clip(1, 4))
    points -= 1.5 * np.log2(1 + wrong / len(traces)) + 4 * wrong / changes.clip(min=1)
    points -= 5 * in_a_row / changes.clip(min=1)
    if direction > 0:
        points += 2 * np.isin(start, (0, *BLANKS))
    else:
        points += by_one / early.clip(min=1) * np.where((start > 1) & (start < 10), 3, 0.5)
    likely = np.flatnonzero((early > 0) & ~is_out)
    return likely[np.argsort(-points[likely], kind="stable")]


def _breaks_early(whole: np.ndarray, top: np.ndarray) -> bool:
    """Lower bytes may be reset a moment before the top one, or be cleared with it."""
    stop = len(whole)
    return stop < len(top) - 2 and not top[stop] == 0 < top[stop - 1]


def _with_lower_bytes(plays: Plays, top: Counter, direction: int) -> list[Counter]:
    """Numbers under this byte that move as steadily, though their lowest byte wraps.

    The widest, and for health the narrowest too, as two may lie side by side.
    """
    types = score_types(top.start) if direction > 0 else NUMBER_TYPES
    address, found, failed = top.place.address, dict[int, Counter](), set()
    for type_ in sorted(types, key=lambda type_: (type_.width, type_.base, type_.stride)):
        family = (type_.format, type_.big_endian, type_.stride, type_.zero)
        if type_.width == 1 or family in failed or (direction < 0 and type_.format == "n"):
            continue
        reach = 0 if type_.big_endian else (type_.width - 1) * type_.stride
        whole = Counter.of(plays, Place(address - reach, type_), direction)
        is_steady = sum(map(_breaks_early, whole.runs, top.runs)) <= len(top.runs) // 3
        if whole.start == INVALID or not is_steady or whole.resets > 2 * top.resets + len(top.runs):
            failed.add(family)
            continue
        if any((np.diff(values % type_.base) * direction < 0).any() for values in whole.runs):
            found.setdefault(type_.width, whole)
    widths = sorted(found, reverse=True)
    return [found[width] for width in widths[:1] + widths[1:][-1:] * (direction < 0)]


def likely_bytes(plays: Plays, direction: int, quiet: int = 0) -> list[Place]:
    offsets, start = rank_bytes(plays, direction, quiet), plays.traces[0].start
    is_hinted = np.isin(plays.addresses[offsets], plays.hinted)
    offsets = offsets[is_hinted | (np.arange(len(offsets)) < _BYTES_EXAMINED)]
    types = BLANKS if direction > 0 else {}
    return [Place(int(plays.addresses[o]), types.get(start[o], BYTE)) for o in offsets]


def find_counters(plays: Plays, direction: int, count: int, quiet: int = 0) -> list[Counter]:
    """The likeliest first. Those that move the same whatever is played come last."""
    tops = [Counter.of(plays, place, direction) for place in likely_bytes(plays, direction, quiet)]
    tops.sort(key=lambda top: (not top.follows_play, top.place.address not in plays.hinted))
    found: dict[Place, Counter] = {}
    for top in tops[:count]:
        for counter in (*_with_lower_bytes(plays, top, direction), top):
            found.setdefault(counter.place, counter)
    return list(found.values())
