"""The cells found so far, and which to go back to next, as in Go-Explore (Ecoffet et al., 2021).

A tier is dominated by each one that has come as far with no more hits. So no rate of exchange
between the two is needed, and none suits all games.
"""

import math
import random
from collections.abc import Hashable, Iterable, Iterator
from typing import Generic, TypeVar

import numpy as np

from retro_dqn.archive.cell import Cell

C = TypeVar("C", bound=Cell)

MOST_BYTES = 1 << 30
_KEPT_AFTER_EVICTION = 0.75
_DEPTH_POWER = 1.5  # of the number of tiers that dominate a cell's own
_VISITS_POWER = 2
# Until the tier that is furthest stalls, those with fewer hits wait.
_TRIES_FOR_EACH_HIT_FEWER = 8
_VISITS_FOR_MEETING_AGAIN = 0.1
# Rewards can lead into a dead end, so the way past an obstacle may begin well before it.
_NEAR_TIERS_BEHIND = 12
_NEAR_TIERS_AHEAD = 4
_TIER = np.dtype(
    [("progress", float), *((name, int) for name in ("hits", "room", "steps", "depth", "tries"))]
)
_SLOT = np.dtype([("tier", int), ("steps", int), ("cost", float)])


class Archive(Generic[C]):
    """It keeps one cell for each key, and draws the cheapest, by its tier, visits and failures."""

    def __init__(
        self, rng: random.Random, most_bytes: int = MOST_BYTES, depth_power: float = _DEPTH_POWER
    ) -> None:
        """A higher `depth_power` keeps the draws nearer to the front."""
        self._rng, self._most_bytes, self._depth_power = rng, most_bytes, depth_power
        self._most_hits = self._most_steps = math.inf
        self._tier_of: dict[Hashable, int] = {}
        self._tiers = np.zeros(0, _TIER)
        self._rebuild([])

    def __len__(self) -> int:
        return len(self._cells)

    def __iter__(self) -> Iterator[C]:
        """In the order in which their keys came."""
        return iter(self._cells)

    def get(self, key: Hashable) -> C | None:
        slot = self._slot_of.get(key)
        return None if slot is None else self._cells[slot]

    @property
    def _is_a_race(self) -> bool:
        return self._most_steps < math.inf

    def limit(self, hits: float = math.inf, steps: float = math.inf) -> None:
        """Keep only the cells within these. With a limit on steps, they count in domination."""
        self._most_hits, self._most_steps = hits, steps
        self._rebuild(self._cells)

    def tries(self, cell: C) -> int:
        """How often a cell of this one's tier has been drawn."""
        return int(self._tiers["tries"][self._tier_of[cell.tier]])

    def restore(self, cells_and_tries: Iterable[tuple[C, int]]) -> None:
        """Become an archive that had these cells."""
        self._rebuild([])
        for cell, tries in cells_and_tries:
            self.add(cell)
            if cell.tier in self._tier_of:  # or it did not fit
                self._tiers["tries"][self._tier_of[cell.tier]] = tries

    def _rebuild(self, cells: list[C]) -> None:
        tries = {tier: self._tiers["tries"][index] for tier, index in self._tier_of.items()}
        self._cells: list[C] = []
        self._slot_of: dict[Hashable, int] = {}
        self._slots = np.zeros(1024, _SLOT)
        self._tier_of, self._tiers, self.size_bytes = {}, self._tiers[:0], 0
        for cell in cells:
            self.add(cell)
        self._tiers["tries"] = [tries[tier] for tier in self._tier_of]

    def add(self, cell: C) -> None:
        """Of two cells with one key, the better arrival stays."""
        if cell.hits > self._most_hits or cell.steps > self._most_steps:
            return
        slot = self._slot_of.setdefault(cell.key, len(self._cells))
        if slot == len(self._cells):
            self._cells.append(cell)
            if slot == len(self._slots):
                self._slots = np.resize(self._slots, 2 * slot)
        else:
            old = self._cells[slot]
            if not old.steps or old.arrival <= cell.arrival:
                return self.visit(old, _VISITS_FOR_MEETING_AGAIN)
            cell.visits = cell.visits if self._is_a_race or cell.hits < old.hits else old.visits
            self._cells[slot], self.size_bytes = cell, self.size_bytes - old.size_bytes
        self._slots[slot] = (self._tier(cell), cell.steps, 0)
        self.visit(cell, 0)
        self.size_bytes += cell.size_bytes
        if self.size_bytes > self._most_bytes:
            self._evict()

    def visit(self, cell: C, count: float) -> None:
        cell.visits += count
        slot = self._slot_of.get(cell.key)
        if slot is not None and self._cells[slot] is cell:
            cost = (1 + cell.visits + cell.failures) ** _VISITS_POWER
            self._slots["cost"][slot] = cost * (1 + self._rng.random())

    def fail(self, cell: C, count: float = 1) -> None:
        cell.failures += count
        self.visit(cell, 0)

    def _tier(self, cell: C) -> int:
        index = self._tier_of.setdefault(cell.tier, len(self._tiers))
        steps = cell.steps if self._is_a_race else 0
        if index == len(self._tiers):
            self._tiers = np.append(self._tiers, np.zeros(1, _TIER))
        elif steps < self._tiers["steps"][index]:
            self._tiers["depth"] -= self._compared(index, -1)
        else:
            return index
        self._tiers[index] = (cell.progress, cell.hits, cell.room, steps, 0, 0)
        self._tiers["depth"] += self._compared(index, -1)
        self._tiers["depth"][index] = self._compared(index, 1).sum()
        return index

    def _compared(self, index: int, sign: int) -> np.ndarray:
        """With sign 1, the other tiers that dominate this one; with -1, those that it does."""
        tiers, own = self._tiers, self._tiers[index]
        found = sign * (tiers["progress"] - own["progress"]) >= 0
        for cost in ("hits", "steps"):
            found &= sign * (tiers[cost] - own[cost]) <= 0
        found[index] = False
        return found

    def _costs(self) -> np.ndarray:
        """The front is cheapest. As its cells are tried in vain, ever earlier ones get a turn."""
        tiers, slots = self._tiers, self._slots[: len(self._cells)]
        fewer_hits = (tiers["hits"][tiers["progress"].argmax()] - tiers["hits"]).clip(min=0)
        tries = tiers["tries"] + _TRIES_FOR_EACH_HIT_FEWER * fewer_hits
        by_tier = (1.0 + tiers["depth"]) ** self._depth_power * (1 + tries)
        costs = by_tier[slots["tier"]] * slots["cost"]
        if self._is_a_race:
            late = slots["steps"] - tiers["steps"][slots["tier"]]
            costs *= (1.0 + late) ** _DEPTH_POWER
        return costs

    def _evict(self) -> None:
        """The costliest go. The first cell stays, so that some cell does."""
        first, *others = self._cells
        cells = [first, *(others[index] for index in self._costs()[1:].argsort(kind="stable"))]
        sizes = np.cumsum([cell.size_bytes for cell in cells])
        kept = int(sizes.searchsorted(self._most_bytes * _KEPT_AFTER_EVICTION))
        self._rebuild(cells[: max(kept, 1)])

    def _draw(self, costs: np.ndarray) -> C:
        slot = int(costs.argmin())
        self._tiers["tries"][self._slots["tier"][slot]] += 1
        self.visit(self._cells[slot], 1)
        return self._cells[slot]

    def draw(self) -> C:
        """A cell near the front."""
        return self._draw(self._costs())

    def draw_near(self, progress: float, room: int) -> C | None:
        """A cell of the tiers around this progress, wherever the front is."""
        tiers, slots = self._tiers, self._slots[: len(self._cells)]
        in_room = np.flatnonzero(tiers["room"] == room)
        in_order = in_room[tiers["progress"][in_room].argsort()]
        ahead = int(tiers["progress"][in_order].searchsorted(progress, side="right"))
        near = in_order[max(ahead - _NEAR_TIERS_BEHIND, 0) : ahead + _NEAR_TIERS_AHEAD]
        if not len(near):
            return None
        by_tier = np.full(len(tiers), np.inf)
        by_tier[near] = 1 + tiers["tries"][near]
        return self._draw(by_tier[slots["tier"]] * slots["cost"])
