"""Find progress through a level: a byte that moves as the picture scrolls."""

from dataclasses import dataclass, replace

import numpy as np

from retro_dqn.finder.counters import Suspect
from retro_dqn.finder.numbers import BYTE, Place
from retro_dqn.finder.plays import Plays
from retro_dqn.finder.rules import Rule
from retro_dqn.finder.trace import RamTrace

_LEAST_PIXELS, _LEAST_MOVES, _EXAMINED = 96, 5, 300
_WINDOW_SAMPLES, _LEAST_FIT = 12, 0.75
_MOST_STEP, _WIDEST_COLUMN = 40, 36
_WAYS = (("left", "right"), ("up", "down"))


@dataclass
class Progress(Suspect):
    fit: float = 0
    # Of the byte, as the player goes on.
    direction: int = 1
    is_column: bool = False
    is_one_way: bool = False
    needs_play: bool = False
    # The view roams over a map, and no way is plainly onward.
    is_a_guess: bool = False

    def reward(self, name: str) -> Rule:
        """Only the sign of a move is paid, so a wrap or a new level is no leap."""
        forth, back = ("reward", "penalty")[:: self.direction]
        payment = {"op": "sign", forth: self.direction}
        payment |= {} if self.is_one_way else {back: self.direction}
        return Rule({name: self.entry}, {name: payment})


def _windows(steps: np.ndarray) -> np.ndarray:
    sums = np.cumsum(steps, axis=0)
    return sums[_WINDOW_SAMPLES:] - sums[:-_WINDOW_SAMPLES]


def _moving_with_the_view(traces: list[RamTrace], axis: int) -> np.ndarray:
    size = len(traces[0].start)
    along, changes = np.zeros(size), np.zeros(size)
    for trace in traces:
        steps = (trace.news - trace.olds).view(np.int8).astype(int)
        nearby = np.convolve(np.append(0, trace.scrolls[:, axis]), np.ones(3))[1:-1]
        agrees = np.sign(steps) * np.sign(nearby[trace.samples]) * (np.abs(steps) <= _MOST_STEP)
        along += np.bincount(trace.offsets, agrees, size)
        changes += np.bincount(trace.offsets, minlength=size)
    shares = np.abs(along) / (changes + 3) * (np.abs(along) >= _LEAST_MOVES)
    best = np.argsort(-shares, kind="stable")[:_EXAMINED]
    return best[shares[best] > 0.45]


def _along(plays: Plays, axis: int) -> list[Progress]:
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
    for column in np.flatnonzero(np.abs(fits) > _LEAST_FIT):
        offset, fit = offsets[column], float(fits[column])
        steps = np.concatenate([table[:, column] for table in tables]) * np.sign(fit)
        pixels = float(scrolled @ scrolled / abs(scrolled @ moved[:, column]))
        suspect = Progress(Place(int(plays.addresses[offset]), BYTE), int(traces[0].start[offset]))
        suspect.fit, suspect.direction = abs(fit), int(np.sign(fit))
        suspect.is_column = 6 < pixels < _WIDEST_COLUMN and np.mean(steps[steps > 0] == 1) > 0.9
        suspect.is_one_way = (steps < 0).sum() < 0.06 * (steps > 0).sum()
        suspect.needs_play = np.abs(ways[0]).max() < min(0.25 * max(right, left), _LEAST_PIXELS)
        suspect.is_sure = suspect.fit > 0.85
        suspect.evidence = [
            f"moved by 1 for each {pixels:.1f} pixels that the picture scrolled "
            f"{_WAYS[axis][onward > 0]}, with a fit of {suspect.fit:.2f}"
        ]
        suspects.append(suspect)
    # A count of columns is exact, where a count of pixels is paid by the frame.
    return sorted(suspects, key=lambda s: (s.is_sure, s.is_column, s.fit), reverse=True)


def progress_suspects(plays: Plays) -> list[Progress]:
    """The best first. Where the view moves both ways, a level runs sideways."""
    across, down = _along(plays, 0), _along(plays, 1)
    roams = all(any(s.is_sure and not s.is_one_way for s in axis[:1]) for axis in (across, down))
    suspects = [replace(suspect, is_a_guess=roams) for suspect in across + down]
    return sorted(suspects, key=lambda s: (s.is_sure, s.needs_play), reverse=True)
