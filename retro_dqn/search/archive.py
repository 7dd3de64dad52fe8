"""The cells found so far, and which of them to explore from next.

Cells with equal progress and hits form a level. A level is dominated by each one that has come as
far with no more hits, so no rate of exchange between the two is needed, and none suits all games.
"""

import math
import random

import numpy as np

from retro_dqn.search.cells import Cell

MOST_BYTES = 1 << 30
_KEPT_AFTER_EVICTION = 0.75
_DEPTH_POWER, _VISITS_POWER = 1.5, 2
# Until the level that is furthest stalls, those with fewer hits wait.
_TRIES_FOR_EACH_HIT_FEWER = 8
_VISITS_FOR_MEETING_AGAIN = 0.1
_LEVEL = np.dtype([("progress", float), *((n, int) for n in ("hits", "steps", "depth", "tries"))])


class Archive:
    def __init__(self, rng: random.Random, most_bytes: int = MOST_BYTES) -> None:
        self._rng, self._most_bytes = rng, most_bytes
        self._most_hits = self._most_steps = math.inf
        self._level_of: dict[tuple[float, int], int] = {}
        self._levels = np.zeros(0, _LEVEL)
        self._rebuild([])

    def __len__(self) -> int:
        return len(self._cells)

    @property
    def _is_a_race(self) -> bool:
        return self._most_steps < math.inf

    def limit(self, hits: float = math.inf, steps: float = math.inf) -> None:
        """Keep only the cells within these. With a limit on steps, they count in domination."""
        self._most_hits, self._most_steps = hits, steps
        self._rebuild(self._cells)

    def _rebuild(self, cells: list[Cell]) -> None:
        tries = {key: self._levels["tries"][index] for key, index in self._level_of.items()}
        self._cells: list[Cell] = []
        self._slot_of: dict[tuple[float, int, int], int] = {}
        self._slots = np.zeros(1024, [("level", int), ("steps", int), ("cost", float)])
        self._level_of, self._levels, self.size_bytes = {}, self._levels[:0], 0
        for cell in cells:
            self.add(cell)
        self._levels["tries"] = [tries[key] for key in self._level_of]

    def add(self, cell: Cell) -> None:
        """Of two with one key, the safer stays, or else the quicker."""
        if cell.hits > self._most_hits or cell.steps > self._most_steps:
            return
        slot = self._slot_of.setdefault(cell.key, len(self._cells))
        if slot == len(self._cells):
            self._cells.append(cell)
            if slot == len(self._slots):
                self._slots = np.resize(self._slots, 2 * slot)
        else:
            old = self._cells[slot]
            if not old.steps or (old.danger, old.steps) <= (cell.danger, cell.steps):
                return self.visit(old, _VISITS_FOR_MEETING_AGAIN)
            cell.visits = cell.visits if self._is_a_race else old.visits
            self._cells[slot], self.size_bytes = cell, self.size_bytes - old.size_bytes
        self._slots[slot] = (self._level(cell), cell.steps, 0)
        self.visit(cell, 0)
        self.size_bytes += cell.size_bytes
        if self.size_bytes > self._most_bytes:
            self._evict()

    def visit(self, cell: Cell, count: float) -> None:
        cell.visits += count
        slot = self._slot_of.get(cell.key)
        if slot is not None and self._cells[slot] is cell:
            cost = (1 + cell.visits + cell.danger) ** _VISITS_POWER
            self._slots["cost"][slot] = cost * (1 + self._rng.random())

    def _level(self, cell: Cell) -> int:
        index = self._level_of.setdefault((cell.progress, cell.hits), len(self._levels))
        steps = cell.steps if self._is_a_race else 0
        if index == len(self._levels):
            self._levels = np.append(self._levels, np.zeros(1, _LEVEL))
        elif steps < self._levels["steps"][index]:
            self._levels["depth"] -= self._compared(index, -1)
        else:
            return index
        self._levels[index] = (cell.progress, cell.hits, steps, 0, 0)
        self._levels["depth"] += self._compared(index, -1)
        self._levels["depth"][index] = self._compared(index, 1).sum()
        return index

    def _compared(self, index: int, sign: int) -> np.ndarray:
        """With sign 1, the other levels that dominate this one; with -1, those that it does."""
        levels, own = self._levels, self._levels[index]
        found = sign * (levels["progress"] - own["progress"]) >= 0
        for cost in ("hits", "steps"):
            found &= sign * (levels[cost] - own[cost]) <= 0
        found[index] = False
        return found

    def _costs(self) -> np.ndarray:
        """The front is cheapest. As its cells are tried in vain, ever earlier ones get a turn."""
        levels, slots = self._levels, self._slots[: len(self._cells)]
        fewer_hits = (levels["hits"][levels["progress"].argmax()] - levels["hits"]).clip(min=0)
        tries = levels["tries"] + _TRIES_FOR_EACH_HIT_FEWER * fewer_hits
        by_level = (1.0 + levels["depth"]) ** _DEPTH_POWER * (1 + tries)
        costs = by_level[slots["level"]] * slots["cost"]
        if self._is_a_race:
            late = slots["steps"] - levels["steps"][slots["level"]]
            costs *= (1.0 + late) ** _DEPTH_POWER
        return costs

    def _evict(self) -> None:
        """The costliest go. The start stays, so that some cell does."""
        start, *others = self._cells
        cells = [start, *(others[index] for index in self._costs()[1:].argsort(kind="stable"))]
        sizes = np.cumsum([cell.size_bytes for cell in cells])
        kept = int(sizes.searchsorted(self._most_bytes * _KEPT_AFTER_EVICTION))
        self._rebuild(cells[: max(kept, 1)])

    def choose(self) -> tuple[Cell, int]:
        """A cell, and how often its level has been tried."""
        slot = int(self._costs().argmin())
        level = self._slots["level"][slot]
        self._levels["tries"][level] += 1
        self.visit(self._cells[slot], 1)
        return self._cells[slot], int(self._levels["tries"][level])
