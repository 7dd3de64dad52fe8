"""The snapshots that a practising env keeps of its own recent play."""

import math
import random
from collections import deque
from collections.abc import Hashable

from retro_dqn.archive.cell import Cell
from retro_dqn.envs.games.midgame import Midgame, StartCell

STEPS_BETWEEN_SNAPSHOTS = 4
# A rewind counts these from the last moment at which the player had control.
_FEWEST_SNAPSHOTS_BACK = 2
_MOST_SNAPSHOTS_BACK = 8
# The other lost lives stand, so that no env stays at one that it cannot avoid.
_REWIND_PROBABILITY = 0.9
_MOST_CELLS = 32  # which reach back well before a stall


class History:
    def __init__(self, delay_steps: int, seed: int | None) -> None:
        """`delay_steps` lie between the player's loss of control and the fall of `life`."""
        self._rng = random.Random(f"rewinding {seed}")
        delay = math.ceil(delay_steps / STEPS_BETWEEN_SNAPSHOTS)
        self._moments: deque[Midgame] = deque(maxlen=delay + 3 * _MOST_SNAPSHOTS_BACK)
        self._cells: dict[Hashable, StartCell] = {}

    def add_moment(self, moment: Midgame) -> None:
        self._moments.append(moment)

    def has_cell(self, cell: Cell) -> bool:
        return cell.key in self._cells

    def add_cell(self, cell: StartCell) -> None:
        self._cells[cell.key] = cell
        if len(self._cells) > _MOST_CELLS:
            del self._cells[next(iter(self._cells))]

    def end_episode(self) -> None:
        """No rewind goes back into an earlier episode."""
        self._moments.clear()

    def rewind(self, steps_since_hit: int) -> Midgame | None:
        """After a lost life: most often, a moment shortly before the hit."""
        if not self._moments or self._rng.random() >= _REWIND_PROBABILITY:
            return None
        back = math.ceil(steps_since_hit / STEPS_BETWEEN_SNAPSHOTS)
        back += self._rng.randint(_FEWEST_SNAPSHOTS_BACK, _MOST_SNAPSHOTS_BACK)
        for _ in range(min(back, len(self._moments)) - 1):
            self._moments.pop()
        return self._moments[-1]

    def take_cells(self) -> list[StartCell]:
        """The latest that play has come to since the last call."""
        cells, self._cells = self._cells, {}
        return [*cells.values()]
