"""A point in an episode, from which play goes on as if it had never stopped."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from retro_dqn.archive.cell import Cell
from retro_dqn.envs.games.counters import LONGEST_PAUSE_IN_A_HIT_FRAMES, Count
from retro_dqn.integration.state import Snapshot


class Context(NamedTuple):
    """What a game keeps outside the emulator."""

    pad_phase: tuple[int, int, int]
    buttons: tuple[int, ...]
    start_values: Mapping[str, int]  # which a `win` measures a delta from
    counts: Mapping[str, Count]
    script: str | None  # what a Lua script remembers, where that can be restored
    frames_since_fall: int = LONGEST_PAUSE_IN_A_HIT_FRAMES  # of `life`


class Totals(NamedTuple):
    """Of play since a true start, through any snapshots that it went back to."""

    corrected_return: float = 0.0
    progress: float = 0.0  # that return, without any cost for time
    steps: int = 0
    state_number: int = 0  # of the start, among the folder's states


@dataclass(frozen=True)
class Midgame(Snapshot):
    """A start from one runs no frame. With no context, the episode's own begins there."""

    context: Context | None = field(default=None, compare=False)
    is_packed: bool = False  # its data is then a delta from the game's first state
    totals: Totals = field(default_factory=Totals)
    frame: np.ndarray | None = field(default=None, repr=False, compare=False)
    # The rest of the frame stack, oldest first, as any wrappers left them.
    earlier: tuple[np.ndarray, ...] = field(default=(), repr=False, compare=False)

    @property
    def size_bytes(self) -> int:
        frames = [frame for frame in (self.frame, *self.earlier) if frame is not None]
        script = self.context.script if self.context else None
        return len(self.data) + len(script or "") + sum(frame.nbytes for frame in frames)


@dataclass(eq=False, kw_only=True)
class StartCell(Cell):
    """A cell at which a training episode can begin."""

    midgame: Midgame = field(repr=False)

    @property
    def size_bytes(self) -> int:
        return super().size_bytes + self.midgame.size_bytes
