"""The screen in cells, in colour or in a grey that guesses at sprites by rarity and motion."""

import numpy as np

from retro_dqn.envs.views.cells import SQUARES, CellView
from retro_dqn.envs.views.contrast import high_contrast, motion
from retro_dqn.envs.views.view import Memory, Screens
from retro_dqn.system.opencv import cv2


class PlayerView(CellView):
    def _squared(self, images: Screens) -> Screens:
        if self._colour == "rgb":
            return [cv2.LUT(image, SQUARES) for image in images]
        table = SQUARES.take(high_contrast(images[-1]))
        moved, shade = motion(images[0], images[-1])
        squares = [cv2.LUT(grey, table) for grey in images]
        moved &= SQUARES[shade]
        np.maximum(squares[-1], moved, out=squares[-1])
        return squares

    def _frame(self, images: Screens, memory: Memory, x: int, y: int) -> np.ndarray:
        squares = self._squared(images)
        if self._pooling == "both":
            return np.concatenate([self._root_means(image, x, y) for image in squares])
        return self._root_means(np.maximum(squares[0], squares[-1], out=squares[0]), x, y)
