"""A grey in which sprites stand out from the scenery, whatever their colours."""

import math
from functools import cache

import numpy as np

from retro_dqn.system.opencv import cv2

# Of the screen. Scenery has few shades over large areas, and a sprite's shades are rare.
_COMMON_SHARE, _RARE_SHARE = 0.1, 0.004
_HALF_DISTANCES = np.abs(np.arange(-255, 256)) / 2
_MOTION_GAIN = 1.5  # a change has no distance from the median, so its rarity counts for more


@cache
def _rarities(pixels: int) -> np.ndarray:
    """From 0 to 127, by how many of the pixels have a shade."""
    shares = (np.arange(pixels + 1) / pixels).clip(_RARE_SHARE, _COMMON_SHARE)
    return 127 * (np.log(_COMMON_SHARE / shares) / math.log(_COMMON_SHARE / _RARE_SHARE))


def sampled_shades(grey: np.ndarray) -> tuple[np.ndarray, int, int]:
    """Of a sample of the pixels: the count of each shade, their total, and the median shade."""
    sample = grey[::3, ::3].ravel()  # an odd stride meets both shades of a dither
    counts = np.bincount(sample, minlength=256)
    return counts, sample.size, int(counts.cumsum().searchsorted((sample.size + 1) // 2))


def high_contrast(grey: np.ndarray) -> np.ndarray:
    """A new shade for each: half is its rarity, and half its distance from the median.

    It goes by this screen alone, so it holds in levels that nothing was measured on.
    """
    counts, pixels, median = sampled_shades(grey)
    distances = _HALF_DISTANCES[255 - median : 511 - median]
    return (_rarities(pixels).take(counts) + distances).astype(np.uint8)


def motion(before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, int]:
    """A mask that is 255 where two grey screens differ, and a shade for it by its rarity.

    So a ball of the wall's colour stands out, and scenery that scrolls does not.
    """
    mask = cv2.compare(before, after, cv2.CMP_NE)
    return mask, int(_MOTION_GAIN * _rarities(mask.size)[cv2.countNonZero(mask)])
