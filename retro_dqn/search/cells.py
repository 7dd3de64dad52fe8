"""A cell of `solve`: the actions that lead to it, and what they earned."""

from dataclasses import dataclass, field

from retro_dqn.archive.cell import Cell
from retro_dqn.envs.games.midgame import Midgame


@dataclass(eq=False, kw_only=True)
class SearchCell(Cell):
    """`progress` is the corrected return without its reward for time, which no action earns."""

    actions: bytes = field(default=b"", repr=False)
    raw_return: float = 0.0
    ended: bool = False
    won: bool | None = None
    # With none, the cell is reached by playing its actions from the start.
    midgame: Midgame | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        self.steps = len(self.actions)

    @property
    def size_bytes(self) -> int:
        snapshot = self.midgame.size_bytes if self.midgame else 0
        return super().size_bytes + snapshot + len(self.actions)
