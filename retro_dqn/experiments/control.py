"""What responds to input, and when it stops. That tells play from menus, pauses and a game over.

Each question plays several actions from one snapshot, and compares what follows.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

import numpy as np

from retro_dqn.experiments import screens
from retro_dqn.experiments.inputs import FRAMES_PER_SAMPLE, pressing, repeated
from retro_dqn.experiments.tracer import Tracer
from retro_dqn.integration.consoles import Console

T = TypeVar("T")
# Actions to compare, such as LEFT and RIGHT: each one's inputs, which repeat, by its name.
Axis = Mapping[str, np.ndarray]
# RAM and the screen, at each look.
Views = Sequence[tuple[np.ndarray, np.ndarray]]

_MOVING_FRAMES = 36  # long enough to tell a walk from a cursor's single step
_FASTEST_PER_SAMPLE = 48  # a byte that moves further is no position
_LEAST_TRAVEL_PIXELS = 4  # less may be an animation


def axis_of(console: Console, *actions: str) -> Axis:
    return {action: pressing(console, action) for action in actions}


def direction_axes(console: Console) -> list[Axis]:
    return [axis_of(console, "LEFT", "RIGHT"), axis_of(console, "UP", "DOWN")]


def outcomes(
    tracer: Tracer, snapshot: bytes, axis: Axis, see: Callable[[], T], looks: Sequence[int]
) -> Iterator[list[T]]:
    """What each action leads to. Each is played only when it is asked for."""
    for inputs in axis.values():
        yield tracer.run(snapshot, repeated(inputs, looks[-1]), see, looks)


@dataclass(frozen=True)
class Movement:
    """`positions` are the offsets of the bytes that two actions drove steadily apart.

    What `glides` crosses the screen a little at a time, unlike a number or a menu's cursor.
    """

    positions: frozenset[int]
    is_visible: bool
    glides: bool
    screen_share: float

    def __bool__(self) -> bool:
        return bool(self.positions) and self.is_visible

    @staticmethod
    def between(first: Views, second: Views, tapped: bool = False) -> "Movement":
        """A player keeps moving while a direction is held, and a menu's cursor moves once."""
        pairs = [*zip(first, second, strict=True)]
        differing = np.flatnonzero(first[-1][0] != second[-1][0])
        apart = np.array([b[differing] - a[differing] for (a, _), (b, _) in pairs])
        steps = np.diff(apart, axis=0).view(np.int8).astype(int)
        ups, downs = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
        is_steady = np.maximum(ups, downs) >= (2 if tapped else 4)
        is_steady &= (ups * downs == 0) & (np.abs(steps).max(axis=0) <= _FASTEST_PER_SAMPLE)

        masks = [screens.changed(a, b) for (_, a), (_, b) in pairs]
        changes = sum(not np.array_equal(a, b) for a, b in pairwise(masks))
        sizes = [box.width + box.height for box in map(screens.box_around, masks) if box.width]
        grows = len(set(sizes)) >= 4 and max(sizes) - min(sizes) >= _LEAST_TRAVEL_PIXELS
        # When the view scrolls, the box is the whole screen from the first.
        glides = grows or (changes >= 5 and 2 * max(sizes) > sum(masks[0].shape))
        share = np.count_nonzero(masks[-1]) / masks[-1].size
        return Movement(frozenset(differing[is_steady].tolist()), changes >= 3, glides, share)


def movement(tracer: Tracer, snapshot: bytes, axis: Axis, tapped: bool = False) -> Movement:
    """`tapped` presses and lets go by turns, for games that move in steps."""
    if tapped:
        rest = tracer.idle(2 * FRAMES_PER_SAMPLE)
        axis = {name: np.vstack([repeated(held, len(rest)), rest]) for name, held in axis.items()}
    looks = range(FRAMES_PER_SAMPLE, _MOVING_FRAMES * (1 + tapped) + 1, FRAMES_PER_SAMPLE)
    first, second = outcomes(tracer, snapshot, axis, lambda: (tracer.ram(), tracer.screen()), looks)
    return Movement.between(first, second, tapped)


def usual_positions(movements: Iterable[Movement]) -> set[int]:
    """Those that moved at over half as many moments as the commonest."""
    counts = Counter(offset for move in movements for offset in move.positions)
    return {offset for offset, count in counts.items() if 2 * count > max(counts.values())}


@dataclass(frozen=True)
class Control:
    """How a game shows that it responds: in RAM, on the screen, or both. With no axes, unknown."""

    axes: Sequence[Axis] = ()
    positions: Sequence[int] = ()
    is_visible: bool = True
    # The frames after which screens are compared. There are two, since a sprite may flicker.
    looks: Sequence[int] = (12, 16)

    def responds(self, tracer: Tracer, snapshot: bytes | None = None) -> bool:
        """At the snapshot, or where the tracer stands. It leaves the tracer there."""
        snapshot = snapshot or tracer.snapshot()
        responds = any(self._responds_along(tracer, snapshot, axis) for axis in self.axes)
        tracer.restore(snapshot)
        return responds

    def _responds_along(self, tracer: Tracer, snapshot: bytes, axis: Axis) -> bool:
        seen = (
            (tracer.ram()[list(self.positions)] if self.positions else (), *pictures)
            for pictures in outcomes(tracer, snapshot, axis, tracer.screen, self.looks)
        )
        first = next(seen)
        for other in seen:
            has_moved, *shows = (not same for same in map(np.array_equal, first, other))
            if (has_moved or not self.positions) and (any(shows) or not self.is_visible):
                return True
        return False

    def responses(self, tracer: Tracer, inputs: np.ndarray, looks: Sequence[int]) -> Iterator[bool]:
        """Play on, and say whether the game responds after each of the frames in `looks`."""
        frames = tracer.frames(inputs[: looks[-1]])
        return (self.responds(tracer) for frame in frames if frame in looks)


def count_without_control(
    responds_before: Callable[[int], bool], most: int, stride: int = 1
) -> int:
    """How many snapshots before an event ignore input, up to `most`. Snapshot 1 is the last.

    A `stride` above 1 asks less often, and may step over a brief return of control.
    """
    count = 0
    while stride:
        further = min(count + stride, most)
        if further <= count or responds_before(further):
            stride //= 2
        else:
            count = further
    return count
