"""The interface from a game's screens, its memory and the last action to one frame."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from retro_dqn.records.spaces import Action

Screens = Sequence[np.ndarray]


class Memory(NamedTuple):
    """Functions, so that nothing is fetched that a view does not read."""

    ram: Callable[[], Mapping[int, bytes | np.ndarray]] = dict  # each block, by its first address
    variable: Callable[[str], int] = dict[str, int]().__getitem__
    swaps_bytes: bool = False  # in each pair, as the Genesis core keeps them
    byte: Callable[[int], int] = dict[int, int]().__getitem__  # by address, with no copy of RAM
    state: Callable[[], bytes] = bytes  # the core's own, which has its table of sprites


class View(Protocol):
    """It remembers nothing of an episode, so that play can go on from any snapshot."""

    shape: tuple[int, ...]
    screens_used: int  # of the last in each step, since fetching one is not free

    def reduced(self, screen: np.ndarray) -> np.ndarray:
        """As much of a screen as it needs, which a caller may keep and give in its place."""
        return screen

    def __call__(self, screens: Screens, memory: Memory, action: Action | None) -> np.ndarray:
        """`screens` are RGB [height, width, 3], oldest first. After a reset, there is no action."""
