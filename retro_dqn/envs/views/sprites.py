"""The screen in cells, with the console's sprites set apart from the scenery.

Each sprite's box has a code of two numbers that stands for its tiles, so that a boss's poses differ
as much as a boss and a bullet do. The first channel is bright in every box, and dim scenery
elsewhere: where a sprite is should not have to be learned for each code anew.
Every sum is exact, so that a frame is the same on any machine.
"""

import hashlib
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from retro_dqn.config.schema import EnvConfig
from retro_dqn.envs.views.cells import NO_CODE, SQUARES, CellView
from retro_dqn.envs.views.contrast import sampled_shades
from retro_dqn.envs.views.sprite_tables import (
    ACROSS,
    DOWN,
    TILE_PIXELS,
    Screen,
    SpriteTable,
    read_sprites,
)
from retro_dqn.envs.views.view import Memory, Screens
from retro_dqn.system.opencv import cv2

_MEDIAN_SCENERY, _BRIGHTEST_SCENERY = 48, 104
_SCENERY_DEVIATION = 12  # the mean distance from that median
_DIMMEST_SPRITE = 115  # in the first channel
_WHOLE_SIDE = 16  # the weight of a cell's side that a box covers
_WHOLE_CELL = _WHOLE_SIDE**2
# By 256ths of a side. With the root, a small, far sprite still shows, as in the picture.
_SIDE_WEIGHTS = np.round(_WHOLE_SIDE * np.sqrt(np.arange(257) / 256)).astype(np.float32)


class _Look(NamedTuple):
    """The box of a sprite's tiles that are not clear, from its corner, and its code."""

    left: int
    top: int
    right: int
    bottom: int
    code: tuple[int, int]


def _code(appearance: bytes) -> tuple[int, int]:
    """What it adds to each channel. It lies on the edge of their ranges, to keep codes apart."""
    side, along = hashlib.sha1(appearance).digest()[:2]
    edge = 255 * (side & 1)
    first, second = (edge, along) if side & 2 else (along, edge)
    return _DIMMEST_SPRITE + first * (255 - _DIMMEST_SPRITE) // 255, second - NO_CODE


@lru_cache(maxsize=1024)
def _look(tiles: bytes, width: int, height: int, flips: int) -> _Look | None:
    """It goes by the tiles' contents, since games copy each new pose to the same place."""
    by_tile = np.frombuffer(tiles, np.uint8).reshape(
        height // TILE_PIXELS, width // TILE_PIXELS, -1
    )
    drawn = by_tile.max(axis=2)[:: -1 if flips & DOWN else 1, :: -1 if flips & ACROSS else 1]
    if not drawn.any():
        return None
    left, top, across, down = (TILE_PIXELS * n for n in cv2.boundingRect(drawn.copy()))
    return _Look(left, top, left + across, top + down, _code(tiles + bytes([flips])))


def _scenery_shades(grey: np.ndarray) -> np.ndarray:
    """A new shade for each, with the same contrast on any screen.

    So busy scenery is faint, and a floor still shows against a plain sky of nearly its grey.
    """
    counts, pixels, median = sampled_shades(grey)
    distances = np.arange(256) - median
    total = max(int(counts @ np.abs(distances)), pixels)
    shades = _MEDIAN_SCENERY + distances * (_SCENERY_DEVIATION * pixels) // total
    return shades.clip(0, _BRIGHTEST_SCENERY)


class _Axis:
    """The frame's rows, or its columns."""

    def __init__(self, cells: np.ndarray, side: int) -> None:
        starts, ends = cells
        pixels = np.arange(-side, side + 1)[:, None]  # from the player
        # [pixel, cell]: the 256ths of the cell that lie before the pixel.
        self._before = (256 * (pixels - starts) // (ends - starts)).clip(0, 256)
        self._side = side

    def weights(self, edges: np.ndarray, player: int) -> np.ndarray:
        """[box, cell], for boxes with these edges [2, box] on the screen."""
        on_screen = np.minimum(np.maximum(edges, 0), self._side)
        starts, ends = self._before.take(on_screen + (self._side - player), 0, mode="clip")
        return _SIDE_WEIGHTS.take(ends - starts)


class SpriteView(CellView):
    def __init__(
        self, config: EnvConfig, screen_shape: tuple[int, ...], table: SpriteTable
    ) -> None:
        super().__init__(config, screen_shape)
        self.shape = 2, *self.shape[1:]
        self._table = table
        self._screen = Screen(screen_shape[1], screen_shape[0], config.stretches_screen)
        height, width = self._cropped_shape
        self._down, self._across = _Axis(self._rows, height), _Axis(self._columns, width)

    def _boxes(self, state: bytes) -> np.ndarray:
        """[7, box]: the left and right edges, the top and bottom, the code, and 1."""
        boxes, sprites = [], read_sprites(self._table, state, self._screen)
        for x, y, width, height, tiles, flips, stretch in sprites:
            if look := _look(tiles, width, height, flips):
                left = int(stretch * (x + look.left)) - self._left
                right = int(stretch * (x + look.right)) - self._left
                top, bottom = y + look.top - self._top, y + look.bottom - self._top
                boxes.append((left, right, top, bottom, *look.code, 1))
        return np.array(boxes, np.intp).reshape(-1, 7).T

    def _frame(self, images: Screens, memory: Memory, x: int, y: int) -> np.ndarray:
        grey = np.maximum(images[0], images[-1])
        scenery = self._root_means(cv2.LUT(grey, SQUARES.take(_scenery_shades(grey))), x, y)
        boxes = self._boxes(memory.state())
        columns, rows = self._across.weights(boxes[:2], x), self._down.weights(boxes[2:4], y)
        values = boxes[4:, None].astype(np.float32) / _WHOLE_CELL
        first, second, covered = (values * rows.T) @ columns  # each [row, column]
        first += scenery[0] * (1 - np.minimum(covered, 1))
        return np.stack([first, second + NO_CODE]).clip(0, 255).astype(np.uint8)
