"""Find what winning is, in a recording that ends with it.

A sign is a value that a quiet byte first takes near the end, or the stop of a byte that always ran.
The win is decided at the moment from which letting go of the pad loses the most signs. Other play
from just before that moment gives more wins and near misses. A timer's values come in both, and a
coincidence's in few of the wins.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from retro_dqn.experiments.inputs import FRAMES_PER_SAMPLE, random_inputs
from retro_dqn.experiments.numbers import BYTE, Place
from retro_dqn.experiments.plays import Plays
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.experiments.trace import SAMPLES_PER_SNAPSHOT, RamTrace
from retro_dqn.experiments.tracer import Moment, Tracer, Writes
from retro_dqn.finder.evidence.counters import Counter
from retro_dqn.finder.evidence.suspect import Suspect
from retro_dqn.finder.rules import Rule
from retro_dqn.finder.traces.actions import Pad
from retro_dqn.finder.traces.recordings import AFTERMATH_FRAMES

SAMPLES_PER_SECOND = 15
_WINDOW_SAMPLES = 12 * SAMPLES_PER_SECOND  # before the end, within which the win was decided
_MOST_OLD_VALUES = 24  # of a quiet byte; positions and sounds have more
_MOST_NEW_VALUES = 8
_SOON_SAMPLES = 4 * SAMPLES_PER_SECOND
_BRIEF_SAMPLES = 2  # a value that lasts no longer may fall between the samples of another play
_WEAK_WEIGHT = 0.2  # of a sign that is late, or brief
_STOPS = -1  # in place of a sign's value
_RUNNING_SAMPLES = SAMPLES_PER_SECOND  # in a row, with a change at each, before a stop
_STILL_SAMPLES = 4  # with no change, for a stop
_STOP_WEIGHT = 0.5  # one byte alone may be an enemy's timer, and a break stops several
_MOST_STOPS_WEIGHT = 4  # of all together, as a buffer of sound has hundreds
_WON_SHARE = 0.5  # of the signs, at least
_MISSED_SHARE = 0.2  # at most
_TRIES = 20
_SAMPLES_BACK = (3, 6, 12, 24)  # from the deciding moment, to where a try begins
_LISTED_FLAGS = 40


@dataclass(frozen=True)
class Signs:
    """Arrays, with each sign's byte, its value, and the sample at which the recording had it.

    A sign weighs 1 if its byte never changed otherwise, and less the more often it did.
    """

    offsets: np.ndarray
    values: np.ndarray
    samples: np.ndarray
    weights: np.ndarray

    def __len__(self) -> int:
        return len(self.offsets)

    def __add__(self, other: "Signs") -> "Signs":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Signs(*map(np.concatenate, pairs))

    @property
    def is_a_value(self) -> np.ndarray:
        return self.values != _STOPS

    def only(self, is_kept: np.ndarray) -> "Signs":
        return Signs(*(array[is_kept] for array in vars(self).values()))

    def share(self, is_seen: np.ndarray) -> np.ndarray:
        """By weight, from bool [..., sign]."""
        return is_seen @ self.weights / (self.weights.sum() or 1)

    def seen_in(self, trace: RamTrace) -> np.ndarray:
        """No stop is, since every lost game has one too."""
        return (trace.columns(self.offsets) == self.values).any(axis=0)


@dataclass(frozen=True)
class Win:
    """From the sample `decided` on, it comes with nothing pressed."""

    trace: RamTrace
    decided: int
    signs: Signs
    # bool [play, sign]: which signs came in other wins, and in plays that were none.
    wins: np.ndarray
    misses: np.ndarray
    lucky_plays: Sequence[int] = ()  # the numbers of the earlier plays that won too

    @property
    def wait_frames(self) -> int:
        """From the deciding moment, until all signs have come."""
        return (int(self.signs.samples.max()) - self.decided + _STILL_SAMPLES) * FRAMES_PER_SAMPLE

    def share_after(self, tracer: Tracer, moment: Moment, writes: Writes) -> float:
        """Of the signs, those that the moment's inputs and a wait lead to, but for `writes`."""
        written = [address for place in writes for address in place.span]
        signs = self.signs.only(~np.isin(tracer.addresses[self.signs.offsets], written))
        if not len(signs):
            return 0
        seen = _signs_seen(tracer, moment, self.decided, self.wait_frames, signs, writes)
        return float(signs.share(seen))


def up_to(trace: RamTrace, sample: int, stop: int) -> Moment:
    """A moment whose inputs end at the sample `stop`."""
    moment = trace.moment(sample)
    return replace(moment, inputs=moment.inputs[: max(stop - sample, 0) * FRAMES_PER_SAMPLE])


def _signs_seen(
    tracer: Tracer,
    moment: Moment,
    let_go: int,
    wait_frames: int,
    signs: Signs,
    writes: Writes | None = None,
) -> np.ndarray:
    """The end of the moment's inputs stands for the recording's sample `let_go`.

    A stop must begin as long after that as it did there, since a death brings one too.
    """
    tracer.seek(moment)
    tracer.write(writes or {})
    seen, last = np.zeros(len(signs), bool), tracer.ram()[signs.offsets]
    still_samples = np.zeros(len(signs), int)
    earliest = (signs.samples - let_go) * FRAMES_PER_SAMPLE
    latest = earliest + len(moment.inputs) + _STILL_SAMPLES * FRAMES_PER_SAMPLE
    for frame in tracer.frames(np.vstack([moment.inputs, tracer.idle(wait_frames)])):
        if frame % FRAMES_PER_SAMPLE == 0:
            values = tracer.ram()[signs.offsets]
            still_samples, last = np.where(values == last, still_samples + 1, 0), values
            has_stopped = (
                (still_samples == _STILL_SAMPLES) & (earliest <= frame) & (frame <= latest)
            )
            seen |= np.where(signs.is_a_value, values == signs.values, has_stopped)
    return seen


def _codes(trace: RamTrace) -> np.ndarray:
    """256 * offset + value, for each change."""
    return trace.offsets.astype(np.int64) << 8 | trace.news


def _new_values(trace: RamTrace, first_sample: int, others: Sequence[RamTrace]) -> Signs:
    """Of quiet bytes, and those at which a busy one comes to rest, as a score does at a knockout.

    What the first of the others, which is idle, comes to is no sign.
    """
    codes, firsts = np.unique(_codes(trace), return_index=True)
    changes = trace.count() + sum(other.count() for other in others) / len(others)
    is_a_bytes_last = np.diff(trace.offsets, append=-1) != 0
    is_brief = ~is_a_bytes_last & (np.diff(trace.samples, append=0) <= _BRIEF_SAMPLES)
    weights = np.where(is_brief, _WEAK_WEIGHT, 1) / changes[trace.offsets]
    signs = Signs(trace.offsets, trace.news, trace.samples, weights).only(firsts)
    is_late = signs.samples >= first_sample
    by_play = [np.unique(_codes(other)) for other in others]
    old = np.unique(np.concatenate([codes[~is_late], *by_play]))
    old_counts = np.bincount(old >> 8, minlength=len(trace.start))
    for other in others:
        old_counts[other.dropped] = 256
    is_new = is_late & ~np.isin(codes, by_play[0]) & (signs.values != trace.start[signs.offsets])
    new_counts = np.bincount(signs.offsets[is_new], minlength=len(trace.start))
    is_quiet = (old_counts <= _MOST_OLD_VALUES) & (new_counts <= _MOST_NEW_VALUES)
    # A clock that a death stops takes new values for whoever stays alive.
    idle_changes = others[0].count()
    is_a_clock = (idle_changes > 1) & (np.abs(others[0].count(others[0].steps)) == idle_changes)
    is_at_rest = is_a_bytes_last[firsts] & (signs.samples < trace.length - _STILL_SAMPLES)
    is_unheard_of = ~np.isin(codes, old) & (old_counts[signs.offsets] < 256)
    is_telling = is_quiet[signs.offsets] | (is_at_rest & is_unheard_of)
    return signs.only(is_new & is_telling & ~is_a_clock[signs.offsets])


def _stops(trace: RamTrace, first_sample: int, idle: RamTrace) -> Signs:
    """Play that breaks off stops its clocks, even where that leaves no new value."""
    offsets, samples = trace.offsets, trace.samples
    is_a_bytes_last = np.diff(offsets, append=-1) != 0
    gaps = np.where(is_a_bytes_last, trace.length, np.roll(samples, -1)) - samples
    run_ends = np.flatnonzero(is_a_bytes_last | (gaps > 1))
    ends = run_ends[np.diff(run_ends, prepend=-1) >= _RUNNING_SAMPLES]
    ends = ends[(gaps[ends] > _STILL_SAMPLES) & (samples[ends] >= first_sample)]
    changes_before = ends - np.searchsorted(offsets, offsets[ends])
    always_ran = 2 * changes_before > samples[ends]  # unlike a sound
    runs_by_itself = idle.count()[offsets[ends]] >= _RUNNING_SAMPLES  # unlike the player's position
    ends = ends[always_ran & runs_by_itself]
    weights = np.full(len(ends), min(_STOP_WEIGHT, _MOST_STOPS_WEIGHT / max(len(ends), 1)))
    return Signs(offsets[ends], np.full(len(ends), _STOPS), samples[ends] + 1, weights)


def _after_letting_go(
    tracer: Tracer, moment: Moment, sample: int, last_sample: int, signs: Signs
) -> np.ndarray:
    """The signs that have come by the last sample, with nothing pressed from `sample` on."""
    wait = (last_sample - sample) * FRAMES_PER_SAMPLE
    return _signs_seen(tracer, moment, sample, wait, signs) | (signs.samples <= sample)


def _responds(tracer: Tracer, moment: Moment, pad: Pad) -> bool:
    return not pad.control.axes or pad.control.responds(tracer, tracer.seek(moment))


def _deciding_moment(
    pool: TracerPool, pad: Pad, trace: RamTrace, signs: Signs, samples: Sequence[int]
) -> tuple[int, Signs]:
    """And the signs that it decides. A press that only leaves a tally is passed over."""

    def after_letting_go(chosen: Sequence[int]) -> list[np.ndarray]:
        last = trace.length - 1
        return pool.map(_after_letting_go, [(up_to(trace, s, s), s, last, signs) for s in chosen])

    reached = after_letting_go(samples)
    responds = pool.map(_responds, [(up_to(trace, s, s), pad) for s in samples])
    # bool [moment, sign]: it comes from this moment on, and from no earlier one.
    from_here_on = np.logical_and.accumulate(reached[::-1])[::-1]
    is_decided = from_here_on[1:] & ~np.logical_or.accumulate(reached)[:-1]

    def worth(step: int) -> tuple[bool, float]:
        """A win shows soon, and is marked soon."""
        is_soon = signs.samples <= samples[step] + _SOON_SAMPLES
        weight = is_decided[step - 1] @ (signs.weights * np.where(is_soon, 1, _WEAK_WEIGHT))
        in_play = any(responds[max(step - 2, 0) : step + 1])
        return bool(weight and in_play), weight / 2 ** (
            (samples[-1] - samples[step]) / _SOON_SAMPLES
        )

    step = max(range(1, len(samples)), key=worth)
    gained = is_decided[step - 1]
    missed, won = samples[step - 1 : step + 1]
    when_missed, when_won = reached[step - 1 : step + 1]
    while won - missed > 1:
        (seen,) = after_letting_go([middle := (missed + won) // 2])
        if gained.any() and signs.only(gained).share(seen[gained]) > _WON_SHARE:
            won, when_won = middle, seen
        else:
            missed, when_missed = middle, seen
    return won, signs.only(gained & when_won & ~when_missed)


def _other_tries(pool: TracerPool, pad: Pad, trace: RamTrace, decided: int) -> list[Moment]:
    """By turns the recording's presses come late, follow random ones, or give way to those."""
    tries = []
    for seed in range(_TRIES):
        back = _SAMPLES_BACK[seed % len(_SAMPLES_BACK)]
        moment = up_to(trace, max(decided - back, 0), decided + 2)
        frames = FRAMES_PER_SAMPLE * (1 + seed // len(_SAMPLES_BACK))
        held_longer = moment.inputs[:1].repeat(frames, axis=0)
        at_random = random_inputs(pool.console, 2 * len(moment.inputs), seed, pad.buttons)
        last_held = moment.inputs[-3 * FRAMES_PER_SAMPLE :].repeat(2, axis=0)
        kinds = (
            [held_longer, moment.inputs, last_held],
            [at_random[:frames], moment.inputs, last_held],
            [at_random],
        )
        tries.append(replace(moment, inputs=np.vstack(kinds[seed % len(kinds)])))
    return tries


def find_win(
    pool: TracerPool, pad: Pad, trace: RamTrace, others: Plays, is_marked: bool
) -> Win | None:
    """None where nothing new near the recording's end depended on what was pressed.

    A death stops play too, so a stop is a sign only where the end `is_marked` as a win.
    """
    end = trace.length - 1 - AFTERMATH_FRAMES // FRAMES_PER_SAMPLE
    first = max(end - _WINDOW_SAMPLES, 0)
    samples = sorted({first, *range(end, first, -SAMPLES_PER_SNAPSHOT)})
    signs = _new_values(trace, first, others.traces)
    if is_marked:
        signs += _stops(trace, first, others.traces[0])
    if not len(signs) or len(samples) < 2:
        return None
    decided, signs = _deciding_moment(pool, pad, trace, signs, samples)
    if not len(signs):
        return None
    win = Win(trace, decided, signs, np.zeros(0), np.zeros(0))
    tries = [(m, decided, win.wait_frames, signs) for m in _other_tries(pool, pad, trace, decided)]
    played = np.array([signs.seen_in(other) for other in others.traces])
    tried = np.array(pool.map(_signs_seen, tries))
    values = signs.only(signs.is_a_value)
    is_lucky, shares = values.share(played[:, signs.is_a_value]) >= _WON_SHARE, signs.share(tried)
    wins = np.vstack([tried[shares >= _WON_SHARE], played[is_lucky]])
    misses = np.vstack([tried[shares <= _MISSED_SHARE], played[~is_lucky]])
    # From here on a win is told by the signs that most wins have, and no miss has.
    is_sound = ~misses.any(axis=0) & (2 * wins.sum(axis=0) >= len(wins))
    if not is_sound.any():
        return None
    sound = signs.only(is_sound), wins[:, is_sound], misses[:, is_sound]
    return Win(trace, decided, *sound, np.flatnonzero(is_lucky).tolist())


@dataclass(frozen=True, eq=False, kw_only=True)
class Flag(Suspect):
    """A sign, as a test of the win."""

    value: int
    sample: int
    seconds_late: float  # after the deciding moment
    wins: int  # of other plays that won, those in which it came
    share_of_wins: float
    misses: int
    samples_held: int
    stays: bool
    rises_by_one: bool  # as a level's number does
    changes_in_play: float  # of its byte, in each earlier play
    crowd: int  # of signs around it; a long run of them is the data of a screen

    @property
    def features(self) -> dict[str, float]:
        return {
            "share_of_wins": self.share_of_wins,
            "lasts": self.samples_held > _BRIEF_SAMPLES,
            "stays": self.stays,
            "rises_by_one": self.rises_by_one,
            "is_a_small_value": self.value in (0, 1, 2, 255),
            "crowd": self.crowd,
            "seconds_late": self.seconds_late,
            "log_changes_in_play": math.log2(1 + self.changes_in_play),
        }

    def describe(self) -> list[str]:
        return [
            f"became {self.value} in the recording's win and in {self.wins} more, and in none of "
            f"{self.misses} other plays"
        ]

    def test(self) -> Rule:
        term: dict[str, Any] = {"op": "equal", "reference": self.value}
        name = f"won_{self.place.address:X}"
        return Rule({name: self.entry}, {name: term})


def flags_of(win: Win, others: Plays) -> list[Flag]:
    trace, signs = win.trace, win.signs.only(win.signs.is_a_value)
    lost = [other for n, other in enumerate(others.traces) if n not in win.lucky_plays]
    in_play = [trace.cut(win.decided), *lost]
    changes = np.mean([other.count()[signs.offsets] for other in in_play], axis=0)
    crowds = (np.abs(signs.offsets[:, None] - signs.offsets) <= 4).sum(axis=1) - 1
    table, flags = trace.columns(signs.offsets), []
    wins = win.wins.sum(axis=0)[win.signs.is_a_value]
    for n in np.lexsort((signs.samples, crowds, changes, -wins))[:_LISTED_FLAGS]:
        value, sample = int(signs.values[n]), int(signs.samples[n])
        place, holds = (
            Place(int(others.addresses[signs.offsets[n]]), BYTE),
            table[sample:, n] == value,
        )
        flag = Flag(
            place,
            Counter(place, [table[:, n].astype(int)], 0, 0),
            value=value,
            sample=sample,
            seconds_late=(sample - win.decided) / SAMPLES_PER_SECOND,
            wins=int(wins[n]),
            share_of_wins=(1 + wins[n]) / (1 + len(win.wins)),
            misses=len(win.misses),
            samples_held=int(holds.sum()),
            stays=bool(holds.all()),
            rises_by_one=value == int(table[sample - 1, n]) + 1,
            changes_in_play=float(changes[n]),
            crowd=int(crowds[n]),
        )
        flags.append(flag)
    return flags
