"""Pictures made of screens."""

from collections.abc import Mapping

import numpy as np

from retro_dqn.config.schema import EnvConfig
from retro_dqn.records.spaces import pixel_shape
from retro_dqn.system.opencv import cv2, enlarged, png_bytes

_LABEL_HEIGHT, _GAP = 16, 4


def in_a_row(*images: np.ndarray, scale: int = 1) -> np.ndarray:
    """RGB images, enlarged to one height."""
    height = scale * images[0].shape[0]
    sizes = [(max(round(i.shape[1] * height / i.shape[0]), 1), height) for i in images]
    return np.hstack([*map(enlarged, images, sizes)])


def side_by_side(*images: np.ndarray) -> bytes:
    """A PNG of RGB images, at twice the height of the first."""
    return png_bytes(in_a_row(*images, scale=2))


def contact_sheet(screens: Mapping[str, np.ndarray], columns: int = 4) -> np.ndarray:
    """In rows, each under its label."""
    height, width = next(iter(screens.values())).shape[:2]
    columns, cell_height = min(columns, len(screens)), height + _LABEL_HEIGHT
    rows = -(-len(screens) // columns)
    sheet = np.full((rows * cell_height, columns * (width + _GAP), 3), 48, np.uint8)
    for index, (label, screen) in enumerate(screens.items()):
        y, x = index // columns * cell_height + _LABEL_HEIGHT, index % columns * (width + _GAP)
        sheet[y : y + height, x : x + width] = cv2.resize(screen, (width, height))
        cv2.putText(sheet, label, (x + 2, y - 4), cv2.FONT_HERSHEY_PLAIN, 0.9, (255, 255, 255))
    return sheet


def frame_as_rgb(frame: np.ndarray, env: EnvConfig) -> np.ndarray:
    """An agent's frame [channel, height, width]; of two pooled screens, the later."""
    frame = frame[:, : pixel_shape(frame.shape, env.packed_variables)[1]]
    if env.has_sprites:  # the second channel tints the first
        return cv2.cvtColor(np.dstack([frame[0], frame[1], frame[1]]), cv2.COLOR_YCrCb2RGB)
    planes = frame[-3:] if len(frame) >= 3 else np.repeat(frame[-1:], 3, axis=0)
    return np.ascontiguousarray(planes.transpose(1, 2, 0))
