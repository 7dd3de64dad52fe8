"""The screen in cells, on a console that has no table of sprites: what moves, and its colours.

The first channel has only the pixels that changed in the step's last frame. Scenery there would
slow learning several times over, since in a centred view all of it moves with the player.
The second has a code for each shade, so that near greys differ as much as black and white do.
"""

import hashlib

import numpy as np

from retro_dqn.config.schema import EnvConfig
from retro_dqn.envs.views.cells import NO_CODE, CellView
from retro_dqn.envs.views.contrast import sampled_shades
from retro_dqn.envs.views.view import Memory, Screens
from retro_dqn.system.opencv import cv2

_RARE_SHARE = 0.004  # of the screen. A shade that covers more has a fainter code
_WEAKEST_CODE = 0.4  # of the strongest, so that no shade is taken for the background
_HALF_RANGE = NO_CODE // 2  # for each of two screens


def _code(shade: int) -> float:
    sign, size = hashlib.sha1(bytes([shade])).digest()[:2]
    return (1 if sign & 1 else -1) * (_WEAKEST_CODE + (1 - _WEAKEST_CODE) * size / 256)


_CODES = np.array([*map(_code, range(256))])


def _half_codes(grey: np.ndarray) -> np.ndarray:
    """For each shade. The commonest is the background, which has none."""
    counts, pixels, _ = sampled_shades(grey)
    # Square roots, unlike powers and logarithms, are rounded alike on every machine.
    strengths = np.sqrt(np.sqrt(np.minimum(_RARE_SHARE * pixels / np.maximum(counts, 1), 1)))
    strengths[counts.argmax()] = 0
    return (_HALF_RANGE + np.trunc(_HALF_RANGE * strengths * _CODES)).astype(np.uint8)


class MotionView(CellView):
    def __init__(self, config: EnvConfig, screen_shape: tuple[int, ...]) -> None:
        super().__init__(config, screen_shape)
        self.shape = 2, *self.shape[1:]

    def _frame(self, images: Screens, memory: Memory, x: int, y: int) -> np.ndarray:
        before, after = images
        moved = self._root_means(cv2.compare(before, after, cv2.CMP_NE), x, y)
        halves = _half_codes(after)
        codes = cv2.LUT(before, halves) + cv2.LUT(after, halves)  # sprites may take turns
        off_screen = self._areas - self._sums(np.ones_like(after), x, y)
        means = (self._sums(codes, x, y) + NO_CODE * off_screen) // self._areas
        return np.concatenate([moved, means.astype(np.uint8)])
