"""A grey in which sprites stand out from the scenery, whatever their colours."""

import math

import numpy as np

# Of the screen. Scenery has few shades over large areas, and a sprite's shades are rare.
_COMMON_SHARE, _RARE_SHARE = 0.1, 0.004
_SHADES = np.arange(256)


def high_contrast(grey: np.ndarray) -> np.ndarray:
    """A new shade for each: half is its rarity, and half its distance from the median.

    It goes by this screen alone, so it holds in levels that nothing was measured on.
    """
    sample = grey[::3, ::3]  # an odd stride meets both shades of a dither
    shares = np.bincount(sample.ravel(), minlength=256) / sample.size
    rarity = np.log(_COMMON_SHARE / shares.clip(_RARE_SHARE, _COMMON_SHARE))
    rarity /= math.log(_COMMON_SHARE / _RARE_SHARE)
    distance = np.abs(_SHADES - shares.cumsum().searchsorted(0.5))
    return (127 * rarity + distance / 2).astype(np.uint8)
