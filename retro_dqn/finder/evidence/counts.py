"""Find the count that a recording ran down, or up, to its win: a boss's health, or the stars.

It moved one way through the last attempt. If it is written to stand at its last step, an earlier
move already wins, which no timer, copy or score does.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from retro_dqn.experiments.control import Control
from retro_dqn.experiments.inputs import FRAMES_PER_SAMPLE
from retro_dqn.experiments.numbers import BYTE, INVALID, NUMBER_TYPES, Place
from retro_dqn.experiments.plays import Plays
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.experiments.trace import RamTrace
from retro_dqn.experiments.tracer import Tracer
from retro_dqn.finder import scorer
from retro_dqn.finder.evidence.counters import Counter
from retro_dqn.finder.evidence.suspect import IS_A_COPY, Suspect
from retro_dqn.finder.evidence.width import CHANGE_FRAMES, true_place
from retro_dqn.finder.evidence.wins import SAMPLES_PER_SECOND, Win, up_to

_BYTES_EXAMINED = 160
_WIDER_TYPES = sorted((t for t in NUMBER_TYPES if 1 < t.width <= 4), key=lambda t: t.width)
_WRITTEN = 36  # counts, as each costs up to 2,000 frames
_MOST_MOVES = 32  # more make a count no likelier
_LONGEST_REPLAY_SAMPLES = 20 * SAMPLES_PER_SECOND  # from a count's last move to the win
_CLEAR_SHARE = 0.35  # of the signs; a win at another time and place lacks many of them
_FARTHEST_PART_BYTES = 4096  # enemies of one kind lie in one table


@dataclass(frozen=True, eq=False, kw_only=True)
class Count(Suspect):
    """`counter` has one run: its values in the recording, from `first_sample` to the win."""

    direction: int
    first_sample: int
    moves_at_the_win: bool
    steadiness: float  # the share of all its changes that are moves of that run
    # How far it got in other play, as a share of the way to the win.
    share_when_idle: float
    share_at_random: float
    ends_only_in_wins: bool  # no other play took it to its last value; a death may clear it
    goes_back: bool  # by ordinary steps, as a position does
    is_reset_midway: bool  # as by a death; and never refilled once it has run out
    keeps_writes: bool | None = None  # None where that was not tried
    holds_the_win_back: bool = False
    wins_sooner: bool = False

    @property
    def values(self) -> np.ndarray:
        return self.counter.runs[0]

    @property
    def last(self) -> int:
        return int(self.values[-1])

    @property
    def move_samples(self) -> np.ndarray:
        """The one before each move."""
        return self.first_sample + np.flatnonzero(np.diff(self.values))

    @property
    def step(self) -> int:
        return int(np.median(self.counter.steps))

    @property
    def runs_out(self) -> bool:
        return self.direction < 0 and self.last <= 0

    @property
    def entry(self) -> dict[str, Any]:
        """Signed where a blow could take it below 0, unless it starts too high for that."""
        type_ = self.place.type
        is_signed = self.direction < 0 and type_.format == "u" and 2 * self.start < type_.capacity
        may_pass_zero = self.last < 0 or self.counter.steps.max() > 1
        signed = {"type": str(type_).replace("u", "i")} if is_signed and may_pass_zero else {}
        return self.place.entry | signed

    @property
    def features(self) -> dict[str, float]:
        return {
            "wins_sooner": self.wins_sooner,
            "holds_the_win_back": self.holds_the_win_back,
            "keeps_writes": bool(self.keeps_writes),
            "runs_out": self.runs_out,
            "runs_out_only_in_wins": self.runs_out and self.ends_only_in_wins,
            "moves_at_the_win": self.moves_at_the_win,
            "steadiness": self.steadiness,
            "log_moves": math.log2(min(len(self.move_samples), _MOST_MOVES)),
            "share_when_idle": self.share_when_idle,
            "share_at_random": self.share_at_random,
            "goes_back": self.goes_back,
            "is_restless": self.counter.is_restless,
        }

    def is_upper_part_of(self, whole: "Count") -> bool:
        is_within = self.place.is_upper_part_of(whole.place)
        return is_within and len(self.move_samples) <= len(whole.move_samples)

    def describe(self) -> list[str]:
        lines = [f"went to {self.last:,} in {len(self.move_samples)} moves before the win"]
        if self.share_when_idle > 0.5:
            lines.append("moves as far with nothing pressed: a timer")
        elif self.keeps_writes is False:
            lines.append(IS_A_COPY)
        if self.wins_sooner:
            lines.append("set to its last step, it brought the win at an earlier move")
        elif self.holds_the_win_back:
            lines.append("set back, it kept the win from coming")
        elif self.keeps_writes:
            lines.append("set back, it made no difference to the win")
        return [*lines, "also moves back: a position"] if self.goes_back else lines


def _likely_bytes(trace: RamTrace, decided: int, idle: RamTrace) -> list[tuple[int, int]]:
    """Offsets, each with its direction: those whose changes around `decided` go one way."""
    offsets, signs = trace.offsets, np.sign(trace.steps)
    is_next_byte = np.diff(offsets, prepend=-1) != 0
    runs = np.cumsum(is_next_byte | (np.diff(signs, prepend=0) != 0))
    earlier = np.flatnonzero(trace.samples <= decided)
    anchors = earlier[np.diff(offsets[earlier], append=-1) != 0]  # each byte's last of those
    moves, changed = np.bincount(runs)[runs[anchors]], offsets[anchors]
    lasts = np.searchsorted(runs, runs[anchors], "right") - 1
    changes = trace.count()[changed]
    in_a_row = trace.count(~is_next_byte & (np.diff(trace.samples, prepend=0) == 1))[changed]
    idle_rate = idle.count()[changed] / idle.length * trace.length / changes
    is_near_zero = np.where(signs[lasts] < 0, trace.news[lasts] <= 2, trace.start[changed] == 0)
    points = np.log2(moves.clip(max=16)) + 3 * moves / changes + is_near_zero
    points += 2 * (trace.samples[lasts] >= decided)
    points -= 4 * in_a_row / changes + 4 * idle_rate.clip(max=1) + 2 * trace.in_bulk[anchors]
    best = np.argsort(-points, kind="stable")[:_BYTES_EXAMINED]
    return [*zip(changed[best].tolist(), signs[lasts][best].tolist(), strict=True)]


def _last_run(
    values: np.ndarray, place: Place, direction: int, decided: int
) -> tuple[int, np.ndarray]:
    """The first sample and the values of the stretch around `decided` that goes only this way."""
    is_invalid, capacity = values == INVALID, place.type.capacity
    if direction < 0 and place.type.format == "u":  # the last blow may take it below 0
        wraps = np.flatnonzero(np.diff(values[decided - 1 :]) > capacity // 2) + decided
        if len(wraps):
            values = values - capacity * (np.arange(len(values)) >= wraps[0])
    breaks = (
        np.flatnonzero((np.diff(values) * direction < 0) | is_invalid[1:] | is_invalid[:-1]) + 1
    )
    first = int(breaks[breaks < decided].max(initial=0))
    return first, values[first : breaks[breaks >= decided].min(initial=len(values))]


def _as_count(win: Win, won: int, others: Plays, place: Place, direction: int) -> Count | None:
    """`won` is the sample by which the win has shown."""
    (recorded,) = replace(others, traces=[win.trace]).series(place)
    recorded = recorded[: won + 1]
    first, values = _last_run(recorded, place, direction, win.decided)
    moves = first + np.flatnonzero(np.diff(values))
    if len(moves) < 2 or moves[0] >= win.decided:
        return None
    way, played = abs(int(values[-1] - values[0])), others.series(place)
    shares = [min(((s - s[0]) * direction).max() / way, 1) for s in played]
    every = [recorded[: win.decided], *played]
    steps = np.concatenate([np.diff(s) * direction for s in every])
    befores = np.concatenate([s[:-1] for s in every])
    afters = np.concatenate([s[1:] for s in every])
    is_reset = (steps < 0) & (afters == values[0])
    is_ordinary = -steps <= np.abs(np.diff(values)).max()
    lost = [s for number, s in enumerate(played) if number not in win.lucky_plays]
    return Count(
        place,
        Counter(place, [values], 0, 0),
        direction=direction,
        first_sample=first,
        moves_at_the_win=bool(moves[-1] >= win.decided - 1),
        steadiness=len(moves) / max(int(np.count_nonzero(np.diff(recorded))), len(moves)),
        share_when_idle=float(shares[0]),
        share_at_random=float(np.mean(shares[1:])),
        ends_only_in_wins=not any(max(values[-1], 0) in s for s in [recorded[:first], *lost]),
        goes_back=bool(4 * ((steps < 0) & is_ordinary & ~is_reset).sum() > (steps > 0).sum()),
        is_reset_midway=bool(is_reset.any() and ((befores[is_reset] - values[-1]) != 0).all()),
    )


def _widest_reading(win: Win, won: int, others: Plays, byte: Place, direction: int) -> Place:
    """The narrowest of those with this lowest byte that go one way for longest."""
    recording = replace(others, traces=[win.trace])

    def moves(place: Place) -> int:
        values = recording.series(place)[0][: won + 1]
        return int(np.count_nonzero(np.diff(_last_run(values, place, direction, win.decided)[1])))

    @cache
    def changes(address: int) -> np.ndarray:
        return np.diff(recording.series(Place(address, BYTE))[0][: won + 1]) != 0

    def carries(place: Place) -> bool:
        """Unlike two variables side by side, its upper bytes never move alone."""
        return not any((changes(address) & ~changes(byte.address)).any() for address in place.span)

    wider = filter(carries, (byte.retyped(type_) for type_ in _WIDER_TYPES))
    return max([byte, *wider], key=moves)


def _last_steps(count: Count) -> list[int]:
    """Values from which one more move may win. Some bosses die with health left."""
    before_last = int(count.values[count.move_samples[-1] - count.first_sample])
    values = dict.fromkeys([before_last, max(count.last, 0) - count.direction, count.last])
    return [value for value in values if 0 <= value < count.place.type.capacity]


def _wins_sooner(tracer: Tracer, count: Count, win: Win) -> bool:
    """At its last move but one, and at one from the middle."""
    moves = count.move_samples[:-1] if count.moves_at_the_win else count.move_samples
    early = [sample for sample in moves.tolist() if sample + 2 < win.decided]
    for sample in dict.fromkeys(early[-1:] + early[len(early) // 2 :][:1]):
        moment = up_to(win.trace, sample, sample + 2)
        for value in _last_steps(count):
            if (share := win.share_after(tracer, moment, {count.place: value})) >= _CLEAR_SHARE:
                as_it_was = {count.place: int(count.values[sample - count.first_sample])}
                return share - win.share_after(tracer, moment, as_it_was) >= _CLEAR_SHARE
    return False


def _try(tracer: Tracer, count: Count, win: Win) -> Count:
    samples, place = count.move_samples, count.place
    sample = int(samples[samples < win.decided][-1])
    moment, index = win.trace.moment(sample), sample - count.first_sample
    before, after = count.values[index : index + 2].tolist()
    back = before - count.direction * abs(after - before)
    written = back if 0 <= back < place.type.capacity else after
    kept = tracer.value_after(
        tracer.seek(moment), moment.inputs[:FRAMES_PER_SAMPLE], place, written
    )
    count = replace(count, keeps_writes=kept != after and kept != INVALID)
    sample = min(int(samples[-1]), win.decided - 1)
    if count.keeps_writes and win.decided - sample <= _LONGEST_REPLAY_SAMPLES:
        is_moved = count.values[max(sample - count.first_sample, 0)] != count.start
        start = count.start if is_moved else max(back, 0) % place.type.capacity
        share = win.share_after(tracer, up_to(win.trace, sample, win.decided + 1), {place: start})
        count = replace(count, holds_the_win_back=share <= 1 - _CLEAR_SHARE)
    return replace(count, wins_sooner=count.holds_the_win_back and _wins_sooner(tracer, count, win))


def _true_place(tracer: Tracer, count: Count, trace: RamTrace) -> Place | None:
    """It may have a lower byte still, which large steps make seem to move any way."""
    moment, place = trace.moment(int(count.move_samples[0])), count.place
    snapshot, inputs = tracer.seek(moment), moment.inputs[:CHANGE_FRAMES]
    wider = replace(place.type, width=place.type.width + 1)
    extended = Place(place.address - (not wider.big_endian), wider)
    lower_byte = partial(tracer.read, Place(extended.lowest_address, BYTE))
    if wider in _WIDER_TYPES and [lower_byte()] != tracer.run(snapshot, inputs, lower_byte):
        proven = true_place(tracer, snapshot, inputs, extended)
        if proven and {*place.span} <= {*proven.span}:
            return proven
    return true_place(tracer, snapshot, inputs, place)


def _with_true_type(pool: TracerPool, count: Count, win: Win, won: int, others: Plays) -> Count:
    """A small number reads alike in several types, and a carry tells them apart."""
    for place in pool.surviving(_true_place, [(count, win.trace)]):
        retyped = _as_count(win, won, others, place, count.direction)
        if retyped and place.type.width >= count.place.type.width:
            tried = ("keeps_writes", "holds_the_win_back", "wins_sooner")
            return replace(retyped, **{name: getattr(count, name) for name in tried})
    return count


def count_evidence(
    pool: TracerPool, win: Win, won: int, others: Plays, control: Control
) -> list[Count]:
    """`others` begin with idle play. `won` is the sample by which the win has shown."""
    counts = []
    for offset, direction in _likely_bytes(win.trace.cut(won + 1), win.decided, others.traces[0]):
        byte = Place(int(others.addresses[offset]), BYTE)
        place = _widest_reading(win, won, others, byte, direction)
        count = _as_count(win, won, others, place, direction)
        if count and offset not in control.positions:
            counts.append(count)
    wholes = [c for c in counts if not any(c.is_upper_part_of(other) for other in counts)]
    likely = scorer.rank("count", wholes).all
    tried = pool.surviving(_try, [(count, win) for count in likely[:_WRITTEN]])
    ranked = scorer.rank("count", tried).all
    best = [_with_true_type(pool, count, win, won, others) for count in ranked[:1]]
    return [*best, *ranked[1:], *likely[_WRITTEN:]]


def other_parts(best: Count, counts: Sequence[Count]) -> list[Count]:
    """Enemies that ran out before this one: its twins, and others that the win needs."""

    def is_alike(count: Count) -> bool:
        is_near = abs(count.place.address - best.place.address) <= _FARTHEST_PART_BYTES
        is_earlier = count.move_samples[-1] < best.move_samples[-1]
        is_needed = count.start == best.start or count.holds_the_win_back
        is_health = count.step == best.step and count.keeps_writes and not count.share_when_idle
        return bool(is_near and is_earlier and is_needed and is_health)

    return [c for c in counts if c.runs_out and is_alike(c)] if best.runs_out else []
