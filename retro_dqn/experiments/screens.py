"""What two screens say about each other."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from retro_dqn.system.opencv import cv2

# A new scene changes more of the pixels than this, and sprites alone seldom do.
NEW_SCENE_SHARE = 0.3
_CUT_SHARE = 0.45  # of the pixels, beyond what scrolling changes on every frame
_MOST_PATCHES = 8  # a written value that changes more places has changed the game
_MOST_SHIFT = 6  # pixels of scrolling in one frame; at 8, tiles repeat
_SHIFTS = sorted(range(-_MOST_SHIFT, _MOST_SHIFT + 1), key=abs)


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    def shares_rows(self, other: "Box") -> bool:
        return self.y < other.y + other.height and other.y < self.y + self.height

    def is_near(self, other: "Box", pixels: int) -> bool:
        gap = max(self.x - other.x - other.width, other.x - self.x - self.width)
        rows_apart = max(self.y - other.y - other.height, other.y - self.y - self.height)
        return gap <= pixels and rows_apart <= pixels // 4


def changed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """uint8 [height, width], above 0 where they differ. Some cores change their resolution."""
    if first.shape != second.shape:
        return np.ones(first.shape[:2], np.uint8)
    return cv2.bitwise_not(cv2.inRange(cv2.absdiff(first, second), np.zeros(3), np.zeros(3)))


def changed_share(first: np.ndarray, second: np.ndarray) -> float:
    mask = changed(first, second)
    return np.count_nonzero(mask) / mask.size


def is_blank(screen: np.ndarray) -> bool:
    return bool((screen == screen[0, 0]).all())


def has_cut(series: Sequence[np.ndarray]) -> bool:
    """Most of the picture changes at a stroke, as when a level is loaded, and not all the time."""
    shares = [changed_share(first, second) for first, second in pairwise(series)]
    return bool(max(shares) > np.median(shares) + _CUT_SHARE)


def box_around(mask: np.ndarray) -> Box:
    return Box(*cv2.boundingRect(mask))


def display_box(first: np.ndarray, second: np.ndarray) -> Box | None:
    """Where they differ, if that is no more than a number or a bar would take."""
    box, (height, width) = box_around(changed(first, second)), first.shape[:2]
    is_row = box.height <= height // 6 and box.width <= 0.6 * width
    is_column = box.width <= width // 12 and box.height <= height // 2
    return box if box.width and (is_row or is_column) else None


def display_boxes(first: np.ndarray, second: np.ndarray) -> list[Box]:
    """The patches where they differ that are no higher than text, unless there are many."""
    patches = cv2.dilate(changed(first, second), np.ones((3, 9), np.uint8))
    boxes = [Box(*map(int, row[:4])) for row in cv2.connectedComponentsWithStats(patches)[2][1:]]
    return [b for b in boxes if b.height <= first.shape[0] // 6 and len(boxes) <= _MOST_PATCHES]


def grey(screen: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(screen, cv2.COLOR_RGB2GRAY)


def thumbnail(grey_screen: np.ndarray) -> np.ndarray:
    return cv2.resize(grey_screen[::2, ::2], (16, 16), interpolation=cv2.INTER_AREA)


def scroll(before: np.ndarray, after: np.ndarray) -> tuple[int, int]:
    """The pixels by which the view moved right and down, between two grey screens."""
    if before.shape != after.shape:
        return 0, 0
    return _shift(before[2::5], after[2::5]), _shift(before.T[2::5].copy(), after.T[2::5].copy())


def _shift(before: np.ndarray, after: np.ndarray) -> int:
    middle, stop = after[:, _MOST_SHIFT:-_MOST_SHIFT], before.shape[1] - _MOST_SHIFT
    costs = [cv2.norm(before[:, _MOST_SHIFT + s : stop + s], middle, cv2.NORM_L1) for s in _SHIFTS]
    # Tiles repeat, so the smallest shift that fits about as well is the true one.
    best = next(index for index, cost in enumerate(costs) if cost <= 1.1 * min(costs))
    return _SHIFTS[best] if costs[best] < 0.6 * costs[0] else 0
