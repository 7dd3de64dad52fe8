"""Find progress where the view flips from room to room: the room's or the level's number."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from retro_dqn.experiments import screens
from retro_dqn.experiments.control import Control
from retro_dqn.experiments.inputs import FRAMES_PER_SAMPLE
from retro_dqn.experiments.numbers import BYTE, Place
from retro_dqn.experiments.plays import Plays
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.experiments.trace import RamTrace
from retro_dqn.experiments.tracer import Moment, Tracer
from retro_dqn.finder.evidence.counters import Counter
from retro_dqn.finder.evidence.progress import Progress

_WRITTEN = 16  # bytes that are written to
_WIDEST_MAP = 32  # rooms; a move up or down changes the number by this at most
# Around a change of the number: the samples within which the picture flips, and may have faded.
_BEFORE_SAMPLES, _AFTER_SAMPLES, _FADE_SAMPLES = 3, 6, 12
_LOADING_FRAMES = 120  # for the next room to be drawn


class Room(Progress):
    def describe(self) -> list[str]:
        return ["changed as the view flipped, and the room followed a written value"]


def _is_near_a_flip(trace: RamTrace) -> np.ndarray:
    """For each sample."""
    pictures, samples = trace.thumbnails.astype(int), np.arange(trace.length)
    before, after = (
        pictures[(samples + shift).clip(0, len(pictures) - 1)]
        for shift in (-_BEFORE_SAMPLES, _AFTER_SAMPLES)
    )
    shades = np.abs(after - before).mean(axis=(1, 2))
    return shades > 3 * np.median(shades) + 3


def _changing_at_flips(traces: list[RamTrace]) -> np.ndarray:
    """Offsets, the likeliest first."""
    changes, at_flips, by_one = np.zeros((3, len(traces[0].start)))
    for trace in traces:
        steps = np.abs(trace.steps)
        fits = _is_near_a_flip(trace)[trace.samples] & (steps <= _WIDEST_MAP) & ~trace.in_bulk
        at_flips += trace.count(fits)
        by_one += trace.count(fits & (steps == 1))
        # What a flip uses in passing has its old value again at once.
        is_undone = (np.diff(trace.offsets) == 0) & (np.diff(trace.samples) < _BEFORE_SAMPLES)
        changes += trace.count(1 + 2 * np.append(0, is_undone)[: len(steps)])
    points = (at_flips + by_one) * (at_flips >= 0.75 * changes)
    best = np.argsort(-points, kind="stable")[:_WRITTEN]
    return best[points[best] > 0]


def _try(tracer: Tracer, moment: Moment, place: Place, control: Control) -> Place | None:
    """A room's number that is set back, before a flip or in it, shows the old room again."""
    snapshot = tracer.seek(moment)
    old_room, before = tracer.screen(), tracer.read(place)
    inputs = moment.inputs[: (_FADE_SAMPLES + 2) * FRAMES_PER_SAMPLE]

    def flip(written: int, is_undone: bool = False) -> tuple[int, np.ndarray]:
        tracer.restore(snapshot, {place: written})
        for _ in tracer.frames(inputs):
            if is_undone and tracer.read(place) != before:
                tracer.write({place: before})
                break
        tracer.play(tracer.idle(_LOADING_FRAMES))
        return tracer.read(place), tracer.screen()

    after, new_room = flip(before)
    if after == before or not control.responds(tracer):
        return None
    for landed, screen in (flip(2 * before - after), flip(before, True)):
        from_old, from_new = (screens.changed_share(screen, room) for room in (old_room, new_room))
        if landed == before and 2 * from_old < from_new:
            return place
    return None


def _flips(plays: Plays, place: Place) -> Iterator[Moment]:
    """A little before each play's first."""
    for trace, values in zip(plays.traces, plays.series(place), strict=True):
        for sample in np.flatnonzero(np.diff(values))[:1].tolist():
            # A screen is drawn only by playing, so never on a snapshot's own sample.
            yield trace.moment(max(sample - _FADE_SAMPLES, 0) | 1)


def room_evidence(pool: TracerPool, plays: Plays, control: Control) -> list[Room]:
    """The best first. Onward is the side of the start that play got further into."""
    offsets = _changing_at_flips([trace for trace in plays.traces if trace.length > 1])
    places = [Place(int(address), BYTE) for address in plays.addresses[offsets]]
    jobs = [(flip, place, control) for place in places for flip in islice(_flips(plays, place), 2)]
    rooms = []
    for place in dict.fromkeys(pool.surviving(_try, jobs)):
        counter, numbers = Counter.of(plays, place, 1), np.unique(np.hstack(plays.series(place)))
        is_rising = np.sign(numbers - counter.start).sum() >= 0
        rooms.append(Room(place, counter, direction=1 if is_rising else -1))
    return rooms
