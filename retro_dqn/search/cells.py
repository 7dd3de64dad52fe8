"""A cell: a point of play that the search can return to, and what tells it from others."""

import zlib
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from retro_dqn.envs.games.midgame import Context
from retro_dqn.system.opencv import cv2

_COARSE_SIZE, _SHADES = (11, 8), 8
_SAME_SCENE_SHADES = 4  # the mean difference of two coarse screens
_CELL_OVERHEAD_BYTES = 1_000


def coarse_screen(screen: np.ndarray) -> np.ndarray:
    """In colour, since in grey a hero can vanish into the sky."""
    halved = cv2.resize(screen, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_NEAREST)
    return cv2.resize(halved, _COARSE_SIZE, interpolation=cv2.INTER_AREA)


class Scenes:
    """Numbers screens, and gives those that differ only by a few sprites the same number."""

    def __init__(self) -> None:
        self._known = np.zeros((0, *_COARSE_SIZE[::-1], 3), np.int16)

    def find(self, screen: np.ndarray) -> int | None:
        shades = np.abs(self._known - coarse_screen(screen)).mean(axis=(1, 2, 3))
        return next(iter(np.flatnonzero(shades < _SAME_SCENE_SHADES).tolist()), None)

    def number(self, screen: np.ndarray) -> int:
        if (number := self.find(screen)) is None:
            self._known = np.append(self._known, [coarse_screen(screen)], axis=0)
        return len(self._known) - 1 if number is None else number


def screen_key(screen: np.ndarray) -> int:
    return zlib.crc32((coarse_screen(screen) // (256 // _SHADES)).tobytes())


class Delta(NamedTuple):
    """A snapshot, as the 8-byte words in which it differs from the start's. Most do not."""

    size: int
    places: np.ndarray
    words: np.ndarray


class DeltaCoder:
    def __init__(self, base: bytes) -> None:
        self._base = base

    @staticmethod
    def _words(data: bytes, size: int) -> np.ndarray:
        size += -size % 8
        return np.frombuffer(data[:size].ljust(size, b"\0"), np.uint64)

    def encode(self, data: bytes) -> Delta:
        words = self._words(data, len(data))
        places = np.flatnonzero(words != self._words(self._base, len(data)))
        return Delta(len(data), places.astype(np.uint32), words[places])

    def decode(self, delta: Delta) -> bytes:
        words = self._words(self._base, delta.size).copy()
        words[delta.places] = delta.words
        return words.view(np.uint8)[: delta.size].tobytes()


@dataclass(eq=False)
class Cell:
    """`progress` is the corrected return without its reward for time, which no action earns."""

    actions: bytes = field(default=b"", repr=False)
    raw_return: float = 0.0
    progress: float = 0.0
    hits: int = 0
    screen: int = 0
    ended: bool = False
    won: bool | None = None
    # With none, the cell is reached by playing its actions from the start.
    snapshot: Delta | None = field(default=None, repr=False)
    context: Context | None = field(default=None, repr=False)
    visits: float = 0
    # It counts as this many visits more, for a hit that soon followed it.
    danger: float = 0

    @property
    def key(self) -> tuple[float, int, int]:
        return self.progress, self.hits, self.screen

    @property
    def steps(self) -> int:
        return len(self.actions)

    @property
    def size_bytes(self) -> int:
        snapshot = 12 * len(self.snapshot.words) if self.snapshot else 0
        return snapshot + len(self.actions) + _CELL_OVERHEAD_BYTES
