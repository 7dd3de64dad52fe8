"""A stage's rooms as far as they are known: how they look, and how far on each part lies."""

from dataclasses import dataclass, field

import numpy as np

from retro_dqn.stages.cells import BlockKey, StageCell
from retro_dqn.stages.rollout import Sighted
from retro_dqn.stages.scenery import Picture

_WAYS_KEPT = 4
_BLOCKS_IN_A_SCREEN = 3
_MOST_VIEWS = 1_500  # each is compared after a break


@dataclass
class Room:
    """`first` is the cell at which it was entered, by a break that began at the frame `left_at`.

    `levels` is how far the level's number had risen by then. It `may_be_a_stage` until play has
    come back from it, and `frames` were searched in it.
    """

    first: StageCell
    left_at: int = 0
    levels: int = 0
    may_be_a_stage: bool = False
    frames: int = 0
    lived_until: int = 0  # the latest frame of any route at which play in it went on
    scrolls: bool = False
    has_tried_back: bool = False


@dataclass(frozen=True)
class Block:
    """`depth` counts the blocks on the way by which it was found, and `ways` are the last moves."""

    depth: int
    parent: BlockKey | None = None
    ways: tuple[str, ...] = ()


@dataclass(frozen=True)
class View:
    room: int
    position: tuple[float, float]
    gauge_values: tuple[int, ...]
    picture: Picture


def _apart(first: BlockKey, second: BlockKey) -> int:
    return max(abs(first[1] - second[1]), abs(first[2] - second[2]))


@dataclass
class Rooms:
    rooms: list[Room] = field(default_factory=list)
    blocks: dict[BlockKey, Block] = field(default_factory=dict)
    views: dict[tuple[int, ...], View] = field(default_factory=dict)

    def add_room(self, room: Room) -> None:
        """It lies farther on than all that is known."""
        depth = max((block.depth + 1 for block in self.blocks.values()), default=0)
        room.first.room, room.first.position = len(self.rooms), (0, 0)
        self.rooms.append(room)
        self.blocks[room.first.block] = Block(depth)

    def note_block(self, cell: StageCell, before: StageCell) -> bool:
        """Whether it is new. `before` is an earlier cell on its route."""
        if cell.block in self.blocks:
            return False
        parent = before.block if before.block in self.blocks else self.rooms[cell.room].first.block
        # A jump passes through the block above, and has come no farther for that.
        grandparent = self.blocks[parent].parent
        if grandparent and _apart(grandparent, cell.block) <= 1:
            parent = grandparent
        across, down = cell.block[1] - parent[1], cell.block[2] - parent[2]
        way = ("RIGHT" if across > 0 else "LEFT") if across else ("DOWN" if down > 0 else "UP")
        known = self.blocks[parent]
        depth, ways = known.depth + 1, (*known.ways, way)[-_WAYS_KEPT:]
        self.blocks[cell.block] = Block(depth, parent, ways)
        in_room = np.array([key[1:] for key in self.blocks if key[0] == cell.room])
        self.rooms[cell.room].scrolls |= bool(np.ptp(in_room, axis=0).max() > _BLOCKS_IN_A_SCREEN)
        return True

    def depth(self, cell: StageCell) -> int:
        """No part of a single screen is farther on than another."""
        room = self.rooms[cell.room]
        return self.blocks[cell.block if room.scrolls else room.first.block].depth

    def note_view(self, seen: Sighted) -> None:
        """One for every other square across, and for each gain, which may change the picture."""
        cell = seen.cell
        x, y = cell.square
        key = (cell.room, cell.gains) if cell.gains else (cell.room, x // 2, y // 2)
        if key not in self.views and len(self.views) < _MOST_VIEWS:
            self.views[key] = View(cell.room, cell.position, seen.gauge_values, seen.picture)
