"""Does the pad move the player? That tells play from menus, demos, pauses and a game over."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from retro_dqn.workbench.finder import screens
from retro_dqn.workbench.finder.plays import holding
from retro_dqn.workbench.finder.tracer import Tracer

Pair = tuple[Sequence[str], Sequence[str]]
AXES: tuple[Pair, ...] = ((["LEFT"], ["RIGHT"]), (["UP"], ["DOWN"]))

_MOVING_SAMPLES, _CHECKING_SAMPLES = 9, 4
_FASTEST_PER_SAMPLE = 48


@dataclass(frozen=True)
class Movement:
    """`positions` are the bytes that two ways of playing drove steadily apart."""

    positions: frozenset[int]
    is_visible: bool
    screen_share: float

    def __bool__(self) -> bool:
        return bool(self.positions) and self.is_visible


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
    return Movement(frozenset(differing[is_steady].tolist()), changes >= 3, share)


@dataclass(frozen=True)
class Control:
    """How this game shows that it obeys. With no axes, that is unknown."""

    axes: tuple[Pair, ...] = ()
    positions: tuple[int, ...] = ()
    is_visible: bool = True

    @staticmethod
    def of(movements: Sequence[Sequence[Movement]]) -> "Control":
        """From each axis's movements at several moments of play."""
        is_visible = any(map(any, movements))
        axes, positions = [], set()
        for axis, tried in zip(AXES, movements, strict=True):
            if moving := [m.positions for m in tried if m or (m.positions and not is_visible)]:
                counts = Counter(offset for offsets in moving for offset in offsets)
                positions |= {o for o, n in counts.items() if 2 * n > max(counts.values())}
                axes.append(axis)
        return Control(tuple(axes), tuple(sorted(positions)), is_visible)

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
            tracer.play(holding(tracer.console, buttons, 1))
            seen.append((tracer.memory()[list(self.positions)], earlier, tracer.screen()))
        has_moved, *shows = (not np.array_equal(*pair) for pair in zip(*seen, strict=True))
        return has_moved and (any(shows) or not self.is_visible)
