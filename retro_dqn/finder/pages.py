"""Find progress where the view flips from page to page: the number of the room or the level."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from retro_dqn.finder import screens
from retro_dqn.finder.control import Control
from retro_dqn.finder.numbers import BYTE, Place
from retro_dqn.finder.plays import Plays, holding
from retro_dqn.finder.pool import TracerPool
from retro_dqn.finder.progress import Progress
from retro_dqn.finder.trace import RamTrace
from retro_dqn.finder.tracer import Moment, Tracer

_SUSPECTS, _WIDEST_MAP = 16, 32
_BEFORE_SAMPLES, _AFTER_SAMPLES, _LOADING_SAMPLES = 3, 6, 30
_FLIP_SAMPLES, _FADE_SAMPLES, _LEAST_SHADES = 2, 12, 3


def _is_near_a_flip(trace: RamTrace) -> np.ndarray:
    """For each sample."""
    pictures, samples = trace.thumbnails.astype(int), np.arange(trace.length)
    before, after = (
        pictures[(samples + shift).clip(0, len(pictures) - 1)]
        for shift in (-_BEFORE_SAMPLES, _AFTER_SAMPLES)
    )
    shades = np.abs(after - before).mean(axis=(1, 2))
    return shades > 3 * np.median(shades) + _LEAST_SHADES


def _changing_at_flips(traces: list[RamTrace]) -> np.ndarray:
    """Offsets, the likeliest first."""
    size = len(traces[0].start)
    changes, at_flips, by_one = np.zeros((3, size))
    for trace in traces:
        steps = np.abs((trace.news - trace.olds).view(np.int8).astype(int))
        fits = _is_near_a_flip(trace)[trace.samples] & (steps <= _WIDEST_MAP) & ~trace.in_bulk
        changes += np.bincount(trace.offsets, minlength=size)
        at_flips += np.bincount(trace.offsets, fits, size)
        by_one += np.bincount(trace.offsets, fits & (steps == 1), size)
        # What a flip uses in passing has its old value again at once.
        is_undone = (np.diff(trace.offsets) == 0) & (np.diff(trace.samples) < _BEFORE_SAMPLES)
        changes += np.bincount(trace.offsets[1:], 2 * is_undone, size)
    points = (at_flips + by_one) * (at_flips >= 0.75 * changes)
    best = np.argsort(-points, kind="stable")[:_SUSPECTS]
    return best[points[best] > 0]


def _try(tracer: Tracer, moment: Moment, place: Place, control: Control) -> Progress | None:
    """A page's number that is set back, before a flip or in it, shows the old page again."""
    snapshot = tracer.seek(moment)
    old_page, before = tracer.screen(), tracer.read(place)
    tape = moment.inputs[: _FADE_SAMPLES + _FLIP_SAMPLES]

    def flip(written: int, is_undone: bool = False) -> tuple[int, np.ndarray]:
        tracer.restore(snapshot)
        tracer.write(place, written)
        tracer.play(tape, lambda: is_undone and tracer.read(place) != before)
        if is_undone:
            tracer.write(place, before)
        tracer.play(holding(tracer.console, [], _LOADING_SAMPLES))
        return tracer.read(place), tracer.screen()

    after, new_page = flip(before)
    if after == before or not control.holds(tracer, tracer.snapshot()):
        return None
    for landed, shown in (flip(2 * before - after), flip(before, True)):
        from_old, from_new = (screens.changed_share(shown, page) for page in (old_page, new_page))
        if landed == before and 2 * from_old < from_new:
            evidence = "changed as the view flipped, and the page followed a written value"
            return Progress(place, before, [evidence], is_sure=True, needs_play=True)
    return None


def _flips(plays: Plays, place: Place) -> Iterator[Moment]:
    """A little before each play's first."""
    for trace, values in zip(plays.traces, plays.series(place), strict=True):
        for sample in np.flatnonzero(np.diff(values))[:1].tolist():
            # A screen is drawn only by playing, so never on a snapshot's own sample.
            yield trace.moment(max(sample - _FADE_SAMPLES, 0) | 1)


def page_suspects(pool: TracerPool, plays: Plays, control: Control) -> list[Progress]:
    """The best first. Onward is the side of the start that play got further into."""
    offsets = _changing_at_flips([trace for trace in plays.traces if trace.length > 1])
    places = [Place(int(address), BYTE) for address in plays.addresses[offsets]]
    jobs = [(flip, place, control) for place in places for flip in islice(_flips(plays, place), 2)]
    suspects = list({s.place: s for s in pool.surviving(_try, jobs)}.values())
    for suspect in suspects:
        values = np.concatenate(plays.series(suspect.place))
        suspect.start, pages = int(values[0]), np.unique(values)
        suspect.direction = 1 if np.sign(pages - suspect.start).sum() >= 0 else -1
    return suspects
