"""A cell: a point of play that can be returned to, and what tells it from others."""

from collections.abc import Hashable
from dataclasses import dataclass

_OVERHEAD_BYTES = 1_000


@dataclass(eq=False, kw_only=True)
class Cell:
    """A subclass adds the way back to it, such as a snapshot.

    Cells with equal progress, hits and room form a tier, in which their places tell them apart.
    """

    progress: float = 0.0
    hits: int = 0
    room: int = 0
    place: Hashable = 0
    steps: int = 0  # from the start
    visits: float = 0
    failures: float = 0  # tries from it that soon went wrong. Each counts as one more visit

    @property
    def tier(self) -> tuple[float, int, int]:
        return self.progress, self.hits, self.room

    @property
    def key(self) -> Hashable:
        return self.tier, self.place

    @property
    def arrival(self) -> tuple[float, ...]:
        """Of two cells with one key, the lower stays."""
        return self.failures, self.steps

    @property
    def size_bytes(self) -> int:
        return _OVERHEAD_BYTES
