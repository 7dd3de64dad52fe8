"""Find progress through a level: a byte that moves as the picture scrolls."""

from dataclasses import dataclass, replace

import numpy as np

from retro_dqn.experiments.inputs import random_inputs
from retro_dqn.experiments.numbers import BYTE, Place
from retro_dqn.experiments.plays import Plays
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.experiments.trace import RamTrace
from retro_dqn.experiments.tracer import Moment, Tracer
from retro_dqn.finder.evidence.counters import Counter
from retro_dqn.finder.evidence.suspect import Suspect
from retro_dqn.finder.rules import Rule
from retro_dqn.finder.traces.actions import Pad

_LEAST_PIXELS = 96  # of scrolling; less may be a camera that sways
_EXAMINED = 300  # bytes that are fitted to the scrolling
_WINDOW_SAMPLES = 12  # moves are summed over these, since a count of columns moves seldom
_MOMENTS, _BACK_FRAMES = 8, 160  # at which a suspect is tried, and of the way back from each
_MOST_STEP = 40  # a byte that moves further in one sample has been reset
_GOOD_FIT = 0.85


@dataclass(frozen=True, eq=False)
class Progress(Suspect):
    direction: int = 1  # of the byte, as the player goes on
    is_one_way: bool = False
    needs_play: bool = True  # unlike a level that scrolls by itself

    def reward(self, name: str) -> Rule:
        """Only the sign of a move is rewarded, so a wrap or a new level is no leap."""
        forth, back = ("reward", "penalty")[:: self.direction]
        term = {"op": "sign", forth: self.direction}
        term |= {} if self.is_one_way else {back: self.direction}
        return Rule({name: self.entry}, {name: term})


@dataclass(frozen=True, eq=False, kw_only=True)
class Scrolling(Progress):
    onward: str  # "left", "right", "up" or "down"
    fit: float  # the correlation of its moves with the picture's
    pixels: float  # for each move by 1
    is_column: bool  # it counts tiles

    @property
    def is_sideways(self) -> bool:
        return self.onward in ("left", "right")

    @property
    def fits_well(self) -> bool:
        return self.fit > _GOOD_FIT

    @property
    def features(self) -> dict[str, float]:
        """A level mostly runs sideways. A count of columns is exact, unlike one of pixels."""
        return {
            "fits_well": self.fits_well,
            "needs_play": self.needs_play,
            "is_sideways": self.is_sideways,
            "is_column": self.is_column,
            "fit": self.fit,
        }

    def describe(self) -> list[str]:
        return [
            f"moved by 1 for each {self.pixels:.1f} pixels that the picture scrolled "
            f"{self.onward}, with a fit of {self.fit:.2f}"
        ]


def _windows(steps: np.ndarray) -> np.ndarray:
    sums = np.cumsum(steps, axis=0)
    return sums[_WINDOW_SAMPLES:] - sums[:-_WINDOW_SAMPLES]


def _moving_with_the_view(traces: list[RamTrace], axis: int) -> np.ndarray:
    along, changes = np.zeros((2, len(traces[0].start)))
    for trace in traces:
        nearby = np.convolve(np.append(0, trace.scrolls[:, axis]), np.ones(3))[1:-1]
        steps = trace.steps * (np.abs(trace.steps) <= _MOST_STEP)
        along += trace.count(np.sign(steps * nearby[trace.samples]))
        changes += trace.count()
    shares = np.abs(along) / (changes + 3) * (np.abs(along) >= 5)
    best = np.argsort(-shares, kind="stable")[:_EXAMINED]
    return best[shares[best] > 0.45]


def scrolling_bytes(plays: Plays, axis: int) -> list[Scrolling]:
    """Those that moved as the picture did, across for axis 0 and down for 1."""
    traces = [trace for trace in plays.traces if trace.length > _WINDOW_SAMPLES + 1]
    ways = [np.cumsum(trace.scrolls[:, axis]) for trace in traces]
    right, left = (max((int((way * s).max()) for way in ways), default=0) for s in (1, -1))
    if max(right, left) < _LEAST_PIXELS:
        return []
    onward, offsets = 1 if 2 * right > left else -1, _moving_with_the_view(traces, axis)
    tables = [np.diff(trace.columns(offsets), axis=0).view(np.int8).astype(int) for trace in traces]
    tables = [steps * (np.abs(steps) <= _MOST_STEP) for steps in tables]
    # A column's count may wrap early, and that is no move back.
    tables = [
        np.where(np.abs(t) > 8 * np.abs(t).sum(0) / (t != 0).sum(0).clip(1), 0, t) for t in tables
    ]
    moved = np.concatenate([_windows(steps) for steps in tables])
    scrolled = onward * np.concatenate([_windows(trace.scrolls[:, axis]) for trace in traces])
    fits = scrolled @ moved / (np.linalg.norm(scrolled) * np.linalg.norm(moved, axis=0) + 1e-9)

    suspects = []
    for column in np.flatnonzero(np.abs(fits) > 0.75):
        offset, fit = offsets[column], float(fits[column])
        steps = np.concatenate([table[:, column] for table in tables]) * np.sign(fit)
        pixels = float(scrolled @ scrolled / abs(scrolled @ moved[:, column]))
        place = Place(int(plays.addresses[offset]), BYTE)
        suspect = Scrolling(
            place,
            Counter.of(plays, place, 1),
            direction=int(np.sign(fit)),
            is_one_way=(steps < 0).sum() < 0.06 * (steps > 0).sum(),
            needs_play=np.abs(ways[0]).max() < min(0.25 * max(right, left), _LEAST_PIXELS),
            onward=(("left", "right"), ("up", "down"))[axis][onward > 0],
            fit=abs(fit),
            pixels=pixels,
            is_column=bool(6 < pixels < 36 and np.mean(steps[steps > 0] == 1) > 0.9),
        )
        suspects.append(suspect)
    return suspects


def _try(tracer: Tracer, moment: Moment, suspect: Scrolling, pad: Pad) -> tuple[bool, bool]:
    """Whether the game responds as it scrolls, and whether it also scrolls back."""
    snapshot = tracer.seek(moment)
    back = {"left": "RIGHT", "right": "LEFT", "up": "DOWN", "down": "UP"}[suspect.onward]
    inputs = random_inputs(tracer.console, _BACK_FRAMES, 0, pad.buttons, back)
    responds = not pad.control.axes or pad.control.responds(tracer)
    values = tracer.run(
        snapshot, inputs, lambda: tracer.read(suspect.place), range(4, _BACK_FRAMES, 4)
    )
    steps = np.diff(np.array(values, np.uint8)).view(np.int8).astype(int) * suspect.direction
    return responds, bool(((steps < 0) & (steps * suspect.pixels > -_MOST_STEP)).sum() >= 4)


def scrolling_evidence(pool: TracerPool, plays: Plays, pad: Pad) -> list[Scrolling]:
    """A picture that scrolls only from one screen to the next is no level."""
    found: list[Scrolling] = []
    for axis, suspects in enumerate(scrolling_bytes(plays, axis) for axis in (0, 1)):
        scrolls = [
            (t, s) for t in plays.traces for s in np.flatnonzero(t.scrolls[:, axis]).tolist()
        ]
        if best := max(suspects, key=lambda suspect: suspect.fit, default=None):
            chosen = scrolls[:: max(len(scrolls) // _MOMENTS, 1)][1:]
            tried = pool.map(_try, [(trace.moment(sample), best, pad) for trace, sample in chosen])
            responds, goes_back = np.sum([(0, 0), *tried], axis=0)
            suspects = suspects * bool(3 * responds >= len(tried))
            found += [replace(s, is_one_way=s.is_one_way and not goes_back) for s in suspects]
    return found
