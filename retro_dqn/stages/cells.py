"""A cell of the search through a stage: a room and a square of it, with the way there."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from retro_dqn.archive.cell import Cell
from retro_dqn.envs.position import SQUARE_PIXELS
from retro_dqn.stages.ram_history import CHANGE

BlockKey = tuple[int, int, int]

_SQUARES_IN_A_BLOCK = 4  # along each side
_DOOMED_FAILURES = 8


class Arrival(NamedTuple):
    """What chooses among the routes to one cell, in this order."""

    is_doomed: bool
    hits: int
    failures: float
    steps: int


@dataclass(eq=False)
class Break:
    """The player lost control at the frame `at` of its route, as by a death or a door.

    After a cut, its cell has the position from before. `was_hit` is of the last moments.
    """

    at: int
    ram: np.ndarray = field(repr=False)
    is_cut: bool
    was_hit: bool
    is_familiar: bool = False


@dataclass(eq=False, kw_only=True)
class StageCell(Cell):
    """Its steps are frames from the stage's start, and its position is in pixels from the room's.

    Its `hits` are the life lost since then, and `changes` are those of the bytes that may lead.
    """

    snapshot: bytes = field(repr=False)  # packed
    route: bytes = field(default=b"", repr=False)
    position: tuple[float, float] = (0, 0)
    grain: int = SQUARE_PIXELS  # the side of the square that its key has
    held: np.ndarray = field(default_factory=lambda: np.zeros(1, np.uint8), repr=False)  # buttons
    is_in_air: bool = False  # its height is changing
    life: int = 0
    gains: int = 0
    changes: np.ndarray = field(default_factory=lambda: np.zeros(0, CHANGE), repr=False)
    broke: Break | None = None

    @property
    def square(self) -> tuple[int, int]:
        x, y = self.position
        return round(x / SQUARE_PIXELS), round(y / SQUARE_PIXELS)

    @property
    def block(self) -> BlockKey:
        """The room, and a part of it that is about a third of a screen wide."""
        x, y = (side + _SQUARES_IN_A_BLOCK // 2 for side in self.square)
        return self.room, x // _SQUARES_IN_A_BLOCK, y // _SQUARES_IN_A_BLOCK

    @property
    def key(self) -> Hashable:
        if self.broke:  # a death must not take the place of a win
            return self.block, self.gains, self.broke.is_familiar or self.route
        x, y = self.position
        return self.room, round(x / self.grain), round(y / self.grain), self.is_in_air, self.gains

    @property
    def arrival(self) -> Arrival:
        return Arrival(self.failures >= _DOOMED_FAILURES, self.hits, self.failures, self.steps)

    @property
    def size_bytes(self) -> int:
        own = len(self.snapshot) + len(self.route) + self.changes.nbytes
        return super().size_bytes + own + (self.broke.ram.nbytes if self.broke else 0)
