"""Tell cells apart by their screens."""

import zlib

import numpy as np

from retro_dqn.system.opencv import cv2

_COARSE_SIZE = (11, 8)  # width and height, as in Go-Explore
_SHADES = 8  # of each colour, likewise
_SAME_SCENE_SHADES = 4  # the mean difference of two coarse screens


def coarse_screen(screen: np.ndarray) -> np.ndarray:
    """A screen at a few pixels. It keeps its colours, as in grey a hero can vanish into the sky."""
    halved = cv2.resize(screen, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_NEAREST)
    return cv2.resize(halved, _COARSE_SIZE, interpolation=cv2.INTER_AREA)


def screen_key(screen: np.ndarray) -> int:
    return zlib.crc32((coarse_screen(screen) // (256 // _SHADES)).tobytes())


class Scenes:
    """Numbers screens, and gives those that differ only by a few sprites the same number."""

    def __init__(self) -> None:
        self._known = np.zeros((0, *_COARSE_SIZE[::-1], 3), np.int16)

    def _find_coarse(self, coarse: np.ndarray) -> int | None:
        shades = np.abs(self._known - coarse).mean(axis=(1, 2, 3))
        return next(iter(np.flatnonzero(shades < _SAME_SCENE_SHADES).tolist()), None)

    def find(self, screen: np.ndarray) -> int | None:
        return self._find_coarse(coarse_screen(screen))

    def number(self, screen: np.ndarray) -> int:
        coarse = coarse_screen(screen)
        if (number := self._find_coarse(coarse)) is not None:
            return number
        self._known = np.append(self._known, [coarse], axis=0)
        return len(self._known) - 1
