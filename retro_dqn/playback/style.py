"""What the window's panel and a video's overlay share."""

import numpy as np

BACKGROUND, TEXT, DIM = (18, 18, 26), (228, 228, 236), (140, 140, 160)
BAR, MARKED = (66, 70, 104), (248, 208, 80)


def bar_lengths(values: np.ndarray) -> np.ndarray:
    """From 0 for the lowest value to 1 for the highest."""
    return np.nan_to_num((values - values.min()) / max(np.ptp(values), 1e-9))
