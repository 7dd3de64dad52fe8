"""The whole screen, centred on the player: fine nearby, and coarser with distance.

With the player always at one place in the frame, a dodge that is learned once holds everywhere.
A second, fixed view of the screen beside this one slows learning down.
"""

import numpy as np

from retro_dqn.config.schema import Coordinate, EnvConfig
from retro_dqn.envs.position import read_position
from retro_dqn.envs.views.contrast import high_contrast, motion
from retro_dqn.envs.views.pixels import PixelView
from retro_dqn.envs.views.view import Memory, Screens
from retro_dqn.records.spaces import Action
from retro_dqn.system.opencv import cv2

# Within this many screen pixels of the player, cells are about even. Beyond, they grow.
_EVEN_WITHIN_PIXELS = 24
# Than the screen's view, so that a model refuses frames of the view that it did not learn from.
_NARROWER_BY = 4
# These show the last action, or the agent could not tell that it still holds a jump's button.
_ACTION_ROWS = 2
_SQUARES = np.round(np.arange(256) ** 2 / 255).astype(np.uint8)


def _cells(cells: int, start: int, side: int, coordinate: Coordinate) -> np.ndarray:
    """Their starts and ends, in pixels from the player. From anywhere, they span the screen."""
    reach = np.array([-side, side])
    if coordinate.address is None:
        reach = np.array([0, side]) - np.clip(coordinate.offset - start, 0, side)
    first, last = np.arcsinh(reach / _EVEN_WITHIN_PIXELS)
    edges = np.round(_EVEN_WITHIN_PIXELS * np.sinh(np.linspace(first, last, cells + 1))).astype(int)
    # In a large frame, the cells near the player are under a pixel wide, and so repeat one.
    return np.stack([edges[:-1], np.maximum(edges[1:], edges[:-1] + 1)])


class PlayerView(PixelView):
    def __init__(self, config: EnvConfig, screen_shape: tuple[int, ...]) -> None:
        super().__init__(config, screen_shape)
        assert config.player, "a game or a model has settled it"
        self._player, (channels, rows, columns) = config.player, self.shape
        self.shape = channels, rows, max(columns - _NARROWER_BY, 1)
        self._left, self._top = (config.crop or (0, 0))[:2]
        height, width = self._cropped_shape
        self._rows = _cells(rows, self._top, height, self._player.y)
        self._columns = _cells(self.shape[2], self._left, width, self._player.x)
        areas = np.outer(*(ends - starts for starts, ends in (self._rows, self._columns)))
        self._weights = 255 / areas
        count = len(config.actions or ())
        owners = np.arange(self.shape[2]) * count // self.shape[2]
        self._marks = (255 * (owners == np.arange(count)[:, None])).astype(np.uint8)

    def reduced(self, screen: np.ndarray) -> np.ndarray:
        """Each emulator's process comes back to a cold cache, so few bytes matter most."""
        is_done = self._colour == "rgb" or screen.ndim == 2
        return screen if is_done else cv2.cvtColor(screen, cv2.COLOR_RGB2GRAY)

    def _squared(self, images: Screens) -> Screens:
        if self._colour == "rgb":
            return [cv2.LUT(image, _SQUARES) for image in images]
        table = _SQUARES.take(high_contrast(images[-1]))
        moved, shade = motion(images[0], images[-1])
        squares = [cv2.LUT(grey, table) for grey in images]
        moved &= _SQUARES[shade]
        np.maximum(squares[-1], moved, out=squares[-1])
        return squares

    def _centred(self, squares: np.ndarray, x: int, y: int) -> np.ndarray:
        """Each cell is a root mean square, in which a small, far sprite still shows."""
        height, width = squares.shape[:2]
        x, y = min(max(x - self._left, 0), width), min(max(y - self._top, 0), height)
        sums = cv2.integral(squares).take(self._rows + y, 0, mode="clip")
        sums = (sums[1] - sums[0]).take(self._columns + x, 1, mode="clip")
        sums = (sums[:, 1] - sums[:, 0]).reshape(*self.shape[1:], -1).transpose(2, 0, 1)
        return np.sqrt(sums * self._weights).astype(np.uint8, order="C")

    def __call__(self, screens: Screens, memory: Memory, action: Action | None) -> np.ndarray:
        position = read_position(self._player, memory.byte, screens[-1].shape).on_screen
        pooled = self._pooled_screens(screens)
        images = self._squared([self._cropped(self.reduced(screen)) for screen in pooled])
        if self._pooling == "both":
            frame = np.concatenate([self._centred(image, *position) for image in images])
        else:
            frame = self._centred(np.maximum(images[0], images[-1], out=images[0]), *position)
        if action is not None:
            frame[:, -_ACTION_ROWS:] = self._marks[int(action)]
        return frame
