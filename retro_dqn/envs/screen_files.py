"""Save each screen of an episode as a PNG, in the process that plays it."""

from pathlib import Path

import numpy as np

from retro_dqn.system.atomic import writing
from retro_dqn.system.opencv import cv2, png_bytes


class ScreenFiles:
    """It keeps only their `sum` in memory."""

    def __init__(self, folder: Path, shape: tuple[int, ...]) -> None:
        self._folder, self._count, self.sum = folder, 0, np.zeros(shape)
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)

    def add(self, screen: np.ndarray) -> None:
        with writing(self._folder):
            (self._folder / f"{self._count:06}.png").write_bytes(png_bytes(screen))
        self._count += 1
        if screen.shape != self.sum.shape:  # a Gymnasium environment may change its size in play
            screen = cv2.resize(screen, self.sum.shape[1::-1], interpolation=cv2.INTER_NEAREST)
        cv2.accumulate(screen, self.sum)
