"""The view of the screen: pool, crop, grey and resize."""

import math

import numpy as np

from retro_dqn.config.schema import EnvConfig
from retro_dqn.envs.views.view import Memory, Screens, View
from retro_dqn.records.spaces import Action
from retro_dqn.system.opencv import cv2

_REC_709 = np.array([[0.2125, 0.7154, 0.0721]], np.float32)


class PixelView(View):
    """uint8 [channel, height, width], of one shape even if the screen changes its own."""

    def __init__(self, config: EnvConfig, screen_shape: tuple[int, ...]) -> None:
        """Raises ValueError for a crop that misses the screen."""
        self._pooling, self._colour = config.pooling, config.colour
        x, y, width, height = config.crop or (0, 0, 0, 0)
        self._crop = np.s_[y : y + height if height else None, x : x + width if width else None]
        height, width = np.empty(screen_shape[:2], bool)[self._crop].shape
        if not height or not width:
            raise ValueError(
                f"crop: {list(config.crop or ())} lies outside the {screen_shape[1]}x"
                f"{screen_shape[0]} screen. Write [x, y, width, height] within it."
            )
        self._cropped_shape = self._kept = (height, width)
        self._size = config.size or (width, height)
        if config.size and config.whole_factors:
            # Shrinking by a whole factor is many times quicker, and worth a few edge pixels.
            across, down = math.ceil(width / config.size[0]), math.ceil(height / config.size[1])
            self._size = (width // across, height // down)
            self._kept = (self._size[1] * down, self._size[0] * across)
        channels = (3 if config.colour == "rgb" else 1) * (2 if config.pooling == "both" else 1)
        self.shape = (channels, self._size[1], self._size[0])
        self.screens_used = 1 if config.pooling == "last" else 2

    def _cropped(self, screen: np.ndarray) -> np.ndarray:
        image = screen[self._crop]
        return image if image.size else screen

    def _pooled_screens(self, screens: Screens) -> Screens:
        if self._pooling == "last":
            return [screens[-1]]
        has_previous = len(screens) > 1 and screens[-2].shape == screens[-1].shape
        return [screens[-2 if has_previous else -1], screens[-1]]

    def _shrink(self, screen: np.ndarray) -> np.ndarray:
        image = self._cropped(screen)
        if image.shape[:2] == self._cropped_shape:
            image = image[: self._kept[0], : self._kept[1]]
        if self._colour == "grey":
            image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        elif self._colour == "grey709":
            image = cv2.transform(image, _REC_709)
        image = cv2.resize(image, self._size, interpolation=cv2.INTER_AREA)
        return image[None] if image.ndim == 2 else image.transpose(2, 0, 1)

    def __call__(self, screens: Screens, memory: Memory, action: Action | None) -> np.ndarray:
        screens = self._pooled_screens(screens)
        if self._pooling == "max":
            screens = [np.maximum(*screens)]
        return np.concatenate([*map(self._shrink, screens)])
