"""A route: the buttons of each frame as runs, so that thousands of them fit in memory.

Two routes are joined by adding their bytes.
"""

import numpy as np

from retro_dqn.integration.movie import MOST_FRAMES

_RUN = np.dtype([("buttons", "<u2"), ("frames", "<u2")])
_LONGEST_RUN = np.iinfo(_RUN["frames"]).max


def pack(inputs: np.ndarray) -> bytes:
    masks = inputs.astype(int) @ (1 << np.arange(inputs.shape[1]))
    is_new = (np.diff(masks, prepend=-1) != 0) | (np.arange(len(masks)) % _LONGEST_RUN == 0)
    starts = np.flatnonzero(is_new)
    runs = np.zeros(len(starts), _RUN)
    runs["buttons"], runs["frames"] = masks[starts], np.diff(starts, append=len(masks))
    return runs.tobytes()


def unpack(route: bytes, buttons: int) -> np.ndarray:
    """uint8 [frame, button]."""
    runs = np.frombuffer(route, _RUN)
    masks = runs["buttons"].repeat(runs["frames"])
    return (masks[:, None] >> np.arange(buttons) & 1).astype(np.uint8)


def length(route: bytes) -> int:
    """In frames."""
    return int(np.frombuffer(route, _RUN)["frames"].sum(dtype=int))


def is_sound(route: bytes) -> bool:
    """Of one that was read from a file."""
    return len(route) % _RUN.itemsize == 0 and length(route) <= MOST_FRAMES
