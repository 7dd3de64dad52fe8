"""A grey in which sprites stand out from the scenery, whatever their colours."""

import math
from collections.abc import Sequence

import numpy as np

from retro_dqn.system.opencv import cv2

# Of the screen. Scenery has few shades over large areas, and a sprite's shades are rare.
_COMMON_SHARE, _RARE_SHARE = 0.1, 0.004
_SHADES = np.arange(256)


def high_contrast(screens: Sequence[np.ndarray]) -> list[np.ndarray]:
    """RGB to [height, width]. Half is a shade's rarity, and half its distance from the median.

    It goes by the last of these screens alone, so it holds in levels that nothing was measured on.
    """
    greys = [cv2.cvtColor(screen, cv2.COLOR_RGB2GRAY) for screen in screens]
    sample = greys[-1][::3, ::3]  # an odd stride meets both shades of a dither
    shares = np.bincount(sample.ravel(), minlength=256) / sample.size
    rarity = np.log(_COMMON_SHARE / shares.clip(_RARE_SHARE, _COMMON_SHARE))
    rarity /= math.log(_COMMON_SHARE / _RARE_SHARE)
    distance = np.abs(_SHADES - shares.cumsum().searchsorted(0.5))
    table = (127 * rarity + distance / 2).astype(np.uint8)
    return [cv2.LUT(grey, table) for grey in greys]
