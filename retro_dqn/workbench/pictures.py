"""PNGs of screens."""

from pathlib import Path

import numpy as np

from retro_dqn.system.atomic import replacing
from retro_dqn.system.opencv import cv2

_SCALE = 2


def save_png(path: Path, *images: np.ndarray) -> None:
    """RGB images, enlarged to one height, side by side."""
    height = _SCALE * images[0].shape[0]
    sizes = [(max(round(i.shape[1] * height / i.shape[0]), 1), height) for i in images]
    enlarged = [
        cv2.resize(image, size, interpolation=cv2.INTER_NEAREST)
        for image, size in zip(images, sizes, strict=True)
    ]
    with replacing(path) as file:
        file.write(cv2.imencode(".png", np.hstack(enlarged)[..., ::-1])[1].tobytes())


def frame_as_rgb(frame: np.ndarray) -> np.ndarray:
    """An agent's frame [channel, height, width]; of two pooled screens, the later."""
    planes = frame[-3:] if len(frame) >= 3 else np.repeat(frame[-1:], 3, axis=0)
    return np.ascontiguousarray(planes.transpose(1, 2, 0))
