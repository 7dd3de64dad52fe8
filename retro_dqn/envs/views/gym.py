"""Views of a Gymnasium environment, whose observation stands in for the screen."""

import numpy as np

from retro_dqn.config.schema import EnvConfig
from retro_dqn.envs.views.layouts import Layout
from retro_dqn.envs.views.pixels import PixelView
from retro_dqn.envs.views.view import Memory, Screens, View
from retro_dqn.records.spaces import Action


class GymPictureView(View):
    """Each picture of an environment's own stack gets its own channels."""

    def __init__(self, config: EnvConfig, layout: Layout) -> None:
        self._layout, self._pixels = layout, PixelView(config, tuple(map(layout.size, "hw")))
        channels, *sides = self._pixels.shape
        self.shape, self.screens_used = (layout.size("s") * channels, *sides), 2

    def __call__(self, screens: Screens, memory: Memory, action: Action | None) -> np.ndarray:
        stacks = zip(*map(self._layout.screens, screens), strict=True)
        return np.concatenate([self._pixels(pictures, memory, action) for pictures in stacks])


class GymVectorView(View):
    def __init__(self, features: int) -> None:
        self.shape, self.screens_used = (features,), 1

    def __call__(self, screens: Screens, memory: Memory, action: Action | None) -> np.ndarray:
        return np.array(screens[-1], np.float32).ravel()
