"""Does the pad move the player? That tells play from menus, demos, pauses and a game over."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from retro_dqn.finder import screens
from retro_dqn.finder.plays import holding
from retro_dqn.finder.tracer import Tracer

Pair = tuple[tuple[str, ...], tuple[str, ...]]
AXES: tuple[Pair, ...] = ((("LEFT",), ("RIGHT",)), (("UP",), ("DOWN",)))

_MOVING_SAMPLES, _CHECKING_SAMPLES = 9, 4
_FASTEST_PER_SAMPLE, _LEAST_TRAVEL = 48, 4


@dataclass(frozen=True)
class Movement:
    """`positions` are the bytes that two ways of playing drove steadily apart.

    What `glides` crosses the screen a little at a time, unlike a number or a menu's cursor.
    """

    positions: frozenset[int]
    is_visible: bool
    glides: bool
    screen_share: float

    def __bool__(self) -> bool:
        return bool(self.positions) and self.is_visible


def _glides(masks: Sequence[np.ndarray]) -> bool:
    sizes = [box.width + box.height for box in map(screens.box_around, masks) if box.width]
    grows = len(set(sizes)) >= 4 and max(sizes) - min(sizes) >= _LEAST_TRAVEL
    changes = sum(not np.array_equal(a, b) for a, b in pairwise(masks))
    # When the view scrolls, the box is the whole screen from the first.
    return grows or (changes >= 5 and 2 * max(sizes) > sum(masks[0].shape))


def movement(tracer: Tracer, snapshot: bytes, pair: Pair, tapped: bool = False) -> Movement:
    """A player keeps moving while a direction is held, and a menu's cursor moves once."""
    memories, pictures = [], []
    for buttons in pair:
        tracer.restore(snapshot)
        inputs = holding(tracer.console, buttons, _MOVING_SAMPLES * (1 + tapped))
        if tapped:
            inputs[np.arange(len(inputs)) % 4 > 1] = 0
        for sample in inputs:
            tracer.play(sample[None])
            memories.append(tracer.memory())
            pictures.append(tracer.screen())
    count = len(memories) // 2
    differing = np.flatnonzero(memories[count - 1] != memories[-1])
    table = np.array([memory[differing] for memory in memories])
    steps = np.diff(table[count:] - table[:count], axis=0).view(np.int8).astype(int)
    ups, downs = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
    is_steady = (np.maximum(ups, downs) >= (2 if tapped else 4)) & (np.minimum(ups, downs) == 0)
    is_steady &= np.abs(steps).max(axis=0) <= _FASTEST_PER_SAMPLE
    masks = [screens.changed(a, b) for a, b in zip(pictures[:count], pictures[count:], strict=True)]
    changes = sum(not np.array_equal(a, b) for a, b in pairwise(masks))
    share = np.count_nonzero(masks[-1]) / masks[-1].size
    return Movement(frozenset(differing[is_steady].tolist()), changes >= 3, _glides(masks), share)


# Each pair's movements at several moments of play.
Movements = Mapping[Pair, Sequence[Movement]]


@dataclass(frozen=True)
class Control:
    """How this game shows that it obeys: in RAM, on the screen, or both. With no axes, unknown."""

    axes: tuple[Pair, ...] = ()
    positions: tuple[int, ...] = ()
    is_visible: bool = True

    @staticmethod
    def by_positions(
        movements: Movements, counts_as_moving: Callable[[Movement], object] = bool
    ) -> "Control":
        axes, positions = [], set()
        for axis, tried in movements.items():
            if moving := [move.positions for move in tried if counts_as_moving(move)]:
                counts = Counter(offset for offsets in moving for offset in offsets)
                positions |= {o for o, n in counts.items() if 2 * n > max(counts.values())}
                axes.append(axis)
        is_visible = any(map(any, movements.values()))
        return Control(tuple(axes), tuple(sorted(positions)), is_visible)

    @staticmethod
    def by_screens(movements: Movements) -> "Control":
        """For games that move in steps."""
        shown = [axis for axis, tried in movements.items() if any(m.screen_share for m in tried)]
        return Control(tuple(shown))

    def holds(self, tracer: Tracer, snapshot: bytes) -> bool:
        """It leaves the tracer at the snapshot."""
        obeys = any(self._obeys(tracer, snapshot, axis) for axis in self.axes)
        tracer.restore(snapshot)
        return obeys

    def _obeys(self, tracer: Tracer, snapshot: bytes, axis: Pair) -> bool:
        seen = []
        for buttons in axis:
            tracer.restore(snapshot)
            tracer.play(holding(tracer.console, buttons, _CHECKING_SAMPLES - 1))
            earlier = tracer.screen()  # a sprite may flicker
            # With only the screen to go by, look an odd number of frames later.
            tracer.play(holding(tracer.console, buttons, 1), lambda: not self.positions)
            seen.append((tracer.memory()[list(self.positions)], earlier, tracer.screen()))
        has_moved, *shows = (not np.array_equal(*pair) for pair in zip(*seen, strict=True))
        return (has_moved or not self.positions) and (any(shows) or not self.is_visible)
