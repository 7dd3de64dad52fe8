"""The whole screen in cells: fine near the player, and coarser with distance.

With the player always at one place in the frame, a dodge that is learned once holds everywhere.
A second, fixed view of the screen beside this one slows learning down. In a view that is not
centred, the cells are even.
"""

import numpy as np

from retro_dqn.config.schema import Coordinate, EnvConfig
from retro_dqn.envs.position import read_position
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
# That of the default network's first layer, which never sees the rows and columns left over.
_STRIDE = 4
NO_CODE = 128  # in the second channel of a view with sprites
SQUARES = np.round(np.arange(256) ** 2 / 255).astype(np.uint8)


def _cells(cells: int, start: int, side: int, coordinate: Coordinate | None) -> np.ndarray:
    """Their starts and ends, in pixels from the player. From anywhere, they span the screen."""
    places = np.linspace(0, side, cells + 1)
    if coordinate:
        reach = np.array([-side, side])
        if coordinate.address is None:
            reach = np.array([0, side]) - np.clip(coordinate.offset - start, 0, side)
        first, last = np.arcsinh(reach / _EVEN_WITHIN_PIXELS)
        places = _EVEN_WITHIN_PIXELS * np.sinh(np.linspace(first, last, cells + 1))
    edges = np.round(places).astype(int)
    # In a large frame, the cells near the player are under a pixel wide, and so repeat one.
    return np.stack([edges[:-1], np.maximum(edges[1:], edges[:-1] + 1)])


def _nearest_whole_strides(side: int) -> int:
    return side if side < _STRIDE else (side + _STRIDE // 2) // _STRIDE * _STRIDE


def _frame_size(config: EnvConfig, rows: int, columns: int) -> tuple[int, int]:
    """From that of the screen's view."""
    columns = max(columns - _NARROWER_BY, 1)
    if not (config.has_sprites and config.size and config.whole_factors):
        return rows, columns
    return _nearest_whole_strides(rows), _nearest_whole_strides(columns)


class CellView(PixelView):
    """A subclass says what the cells show."""

    def __init__(self, config: EnvConfig, screen_shape: tuple[int, ...]) -> None:
        super().__init__(config, screen_shape)
        self._player = player = None if config.view == "screen+sprites" else config.player
        rows, columns = _frame_size(config, *self.shape[1:])
        self.shape = self.shape[0], rows, columns
        self._left, self._top = (config.crop or (0, 0))[:2]
        height, width = self._cropped_shape
        self._rows = _cells(rows, self._top, height, player.y if player else None)
        self._columns = _cells(columns, self._left, width, player.x if player else None)
        self._areas = np.outer(*(ends - starts for starts, ends in (self._rows, self._columns)))
        self._weights = 255 / self._areas
        count = len(config.actions or ())
        owners = np.arange(columns) * count // columns
        self._marks = (255 * (owners == np.arange(count)[:, None])).astype(np.uint8)

    def reduced(self, screen: np.ndarray) -> np.ndarray:
        """Each emulator's process comes back to a cold cache, so few bytes matter most."""
        is_done = self._colour == "rgb" or screen.ndim == 2
        return screen if is_done else cv2.cvtColor(screen, cv2.COLOR_RGB2GRAY)

    def _sums(self, image: np.ndarray, x: int, y: int) -> np.ndarray:
        """[channel, row, column]: of each cell, with the player at this pixel of the image."""
        sums = cv2.integral(image).take(self._rows + y, 0, mode="clip")
        sums = (sums[1] - sums[0]).take(self._columns + x, 1, mode="clip")
        return (sums[:, 1] - sums[:, 0]).reshape(*self.shape[1:], -1).transpose(2, 0, 1)

    def _root_means(self, squares: np.ndarray, x: int, y: int) -> np.ndarray:
        """In a root mean square, a small, far sprite still shows."""
        return np.sqrt(self._sums(squares, x, y) * self._weights).astype(np.uint8, order="C")

    def _frame(self, images: Screens, memory: Memory, x: int, y: int) -> np.ndarray:
        """From the cropped screens that are pooled, with the player at this pixel of them."""
        raise NotImplementedError

    def __call__(self, screens: Screens, memory: Memory, action: Action | None) -> np.ndarray:
        images = [self._cropped(self.reduced(screen)) for screen in self._pooled_screens(screens)]
        x, y = 0, 0
        if self._player:
            x, y = read_position(self._player, memory.byte, screens[-1].shape).on_screen
            height, width = images[-1].shape[:2]
            x, y = min(max(x - self._left, 0), width), min(max(y - self._top, 0), height)
        frame = self._frame(images, memory, x, y)
        if action is not None:
            frame[:, -_ACTION_ROWS:] = self._marks[int(action)]
        return frame
