"""Whether a screen shows a place that has been seen before, however the view has moved."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from retro_dqn.experiments import screens
from retro_dqn.system.opencv import cv2

_SHRINK = 4
_MARGIN = 8  # of the small picture, by which the view may have moved each way
_COMPARED = 6  # pictures, of those that are nearest when small
_SAME_SHARE = 0.7  # of the edges. The rest are sprites, or a status bar that does not scroll


@dataclass(frozen=True, eq=False)
class Picture:
    """A screen in grey, packed, and a small copy."""

    packed: bytes
    small: np.ndarray

    @staticmethod
    def of(screen: np.ndarray) -> "Picture":
        height, width = (side // _SHRINK for side in screen.shape[:2])
        grey = screens.grey(screen[: height * _SHRINK, : width * _SHRINK])
        small = cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)
        return Picture(zlib.compress(grey.tobytes(), 1), small)

    @property
    def grey(self) -> np.ndarray:
        pixels = np.frombuffer(zlib.decompress(self.packed), np.uint8)
        return pixels.reshape(_SHRINK * len(self.small), -1)


def _edges(grey: np.ndarray) -> np.ndarray:
    return cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0


def _best_offset(whole: np.ndarray, part: np.ndarray) -> tuple[float, tuple[int, int]]:
    error, _, (x, y), _ = cv2.minMaxLoc(cv2.matchTemplate(whole, part, cv2.TM_SQDIFF))
    return error, (x, y)


def _likeness(known: Picture, middle: np.ndarray) -> float:
    whole = known.grey
    x, y = _best_offset(whole, middle)[1]
    same_place = whole[y : y + middle.shape[0], x : x + middle.shape[1]]
    edges = _edges(middle) | _edges(same_place)
    return float((middle == same_place)[edges if edges.any() else ...].mean())


def _likenesses(picture: Picture, known: Sequence[Picture]) -> dict[int, float]:
    """By index, of those that may be alike."""
    margin = _MARGIN * _SHRINK
    small = picture.small[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
    middle = picture.grey[margin:-margin, margin:-margin]
    nearest = np.argsort([_best_offset(other.small, small)[0] for other in known], kind="stable")
    return {int(index): _likeness(known[index], middle) for index in nearest[:_COMPARED]}


def find_alike(pictures: Sequence[Picture], known: Sequence[Picture]) -> int | None:
    """The index of the known one that shows the same place as any of these."""
    for picture in pictures:
        likeness = _likenesses(picture, known)
        best = max(likeness, key=likeness.__getitem__)
        if likeness[best] >= _SAME_SHARE:
            return best
    return None
