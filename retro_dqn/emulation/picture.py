"""A core's picture at its true size.

stable-retro keeps the size that a console starts with. Of a larger picture it gives one corner, and
beside a smaller one it gives whatever was drawn there before.
"""

import ctypes

import numpy as np

from retro_dqn.system.opencv import cv2

# Their cores all draw in RGB565. The others' pictures have one size.
CHANGE_SIZE = ("Genesis", "32x", "SCD", "Sms", "GameGear", "Snes", "PCEngine")

_VideoRefresh = ctypes.CFUNCTYPE(
    None, ctypes.c_void_p, ctypes.c_uint, ctypes.c_uint, ctypes.c_size_t
)


class AvInfo(ctypes.Structure):
    """libretro's retro_system_av_info."""

    _fields_ = (
        ("sizes", ctypes.c_uint * 4),
        ("aspect_ratio", ctypes.c_float),
        ("rates", ctypes.c_double * 2),
    )


class LastPicture:
    """Give `callback` to a core, in place of stable-retro's."""

    def __init__(self) -> None:
        self.callback = _VideoRefresh(self._note)
        self.drawn: tuple[int, int, int, int] | None = None

    def _note(self, address: int | None, width: int, height: int, pitch: int) -> None:
        if address and width and height:  # no address repeats the last picture
            self.drawn = address, width, height, pitch

    def read(self) -> np.ndarray:
        """RGB [height, width, 3]."""
        assert self.drawn
        address, width, height, pitch = self.drawn
        memory = (ctypes.c_uint8 * (pitch * (height - 1) + 2 * width)).from_address(address)
        pixels = np.ndarray((height, width, 2), np.uint8, memoryview(memory), 0, (pitch, 2, 1))
        return cv2.cvtColor(pixels, cv2.COLOR_BGR5652RGB)


def stretched(picture: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """All of it, as a television shows it."""
    if picture.shape == shape:
        return picture
    return cv2.resize(picture, shape[1::-1], interpolation=cv2.INTER_AREA)


def unstretched(picture: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """With each pixel where stable-retro has it, and black for the rest. High resolution halves."""
    if picture.shape == shape:
        return picture
    height, width = (
        side // 2 if side > 1.75 * usual else side
        for side, usual in zip(picture.shape[:2], shape[:2], strict=True)
    )
    kept = stretched(picture, (height, width, 3))[: shape[0], : shape[1]]
    return np.pad(kept, [(0, side - have) for side, have in zip(shape, kept.shape, strict=True)])
