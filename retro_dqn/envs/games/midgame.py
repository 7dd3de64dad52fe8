"""A point in an episode, from which play goes on as if it had never stopped."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from retro_dqn.envs.games.counters import Count
from retro_dqn.integration.state import Snapshot


class Context(NamedTuple):
    """What an episode keeps outside the emulator."""

    pad_phase: tuple[int, int, int]
    buttons: bytes
    start_values: Mapping[str, int]  # which a `win` measures a delta from
    counts: Mapping[str, Count]


@dataclass(frozen=True)
class Midgame(Snapshot):
    """A start from one runs no frame. With no context, the episode's own begins there."""

    context: Context | None = field(default=None, compare=False)
    frame: np.ndarray | None = field(default=None, repr=False, compare=False)
    # The rest of the frame stack, oldest first, as any wrappers left them.
    earlier: tuple[np.ndarray, ...] = field(default=(), repr=False, compare=False)
