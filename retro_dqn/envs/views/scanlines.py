"""The sprites' view for the Atari 2600, which has no table of sprites.

It draws each line in a few colours, so a colour that is rare in its line is a sprite's. Every
colour of a line gets the same energy, and each has a code of its own, however near their greys are.
"""

import numpy as np

from retro_dqn.config.schema import EnvConfig
from retro_dqn.envs.views.cells import SQUARES, CellView
from retro_dqn.envs.views.sprites import NO_SPRITE, code_of
from retro_dqn.envs.views.view import Memory, Screens
from retro_dqn.system.opencv import cv2
import os

X = dict(p.split("=") for p in os.environ.get("X", "").split(",") if p)

_SPRITE_PIXELS = int(
    X.get("sp", 4)
)  # a colour with no more of a line than this is at full strength
_POWER = float(X.get("pw", 1))


class ScanlineView(CellView):
    def __init__(self, config: EnvConfig, screen_shape: tuple[int, ...]) -> None:
        super().__init__(config, screen_shape)
        self.shape = 3, *self.shape[1:]
        height, width = self._cropped_shape
        self._line_starts = 256 * np.arange(height)[:, None]
        counts = np.arange(width + 1).clip(_SPRITE_PIXELS)
        self._strengths = np.round(255 * (_SPRITE_PIXELS / counts) ** _POWER).astype(np.uint8)
        codes = np.array([code_of(bytes([shade])) for shade in range(256)])
        # Weighted by a pixel's strength, these and the strength itself are summed over each cell.
        squares = np.round(127 + np.sign(codes) * codes**2 / 127)
        self._tables = np.column_stack([squares, np.full(256, 255)]).astype(np.uint8)[None]

    def _frame(self, images: Screens, memory: Memory, x: int, y: int) -> np.ndarray:
        # Games show sprites on every other frame, so the lines come from both screens in turn.
        shades = images[-1].copy()
        shades[::2] = images[0][::2]
        in_line = shades + self._line_starts
        strengths = self._strengths.take(np.bincount(in_line.ravel())).take(in_line)
        values = cv2.LUT(cv2.cvtColor(shades, cv2.COLOR_GRAY2RGB), self._tables)
        weighted = cv2.multiply(values, cv2.cvtColor(strengths, cv2.COLOR_GRAY2RGB), scale=1 / 255)
        means = self._sums(weighted, x, y) / self._areas
        signed = means[:2] - means[2] * (127 / 255)
        frame = np.empty(self.shape, np.uint8)
        frame[:2] = (NO_SPRITE + np.sign(signed) * np.sqrt(127 * np.abs(signed))).clip(0, 255)
        frame[2] = np.sqrt(255 * means[2])
        return frame
