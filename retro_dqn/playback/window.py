"""A window with a game's picture, and a panel of text and bars beside it."""

import os
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from retro_dqn.errors import UserError
from retro_dqn.playback.controls import Controls
from retro_dqn.playback.sdl import pygame
from retro_dqn.playback.style import BACKGROUND, BAR, DIM, MARKED, TEXT

_PANEL_WIDTH, _MARGIN, _ROW_HEIGHT, _PICTURE_WIDTH = 290, 14, 22, 800


@dataclass(frozen=True)
class Row:
    label: str = ""
    value: str = ""
    bar: float | None = None
    marked: bool = False
    dim: bool = False


def _has_display() -> bool:
    named = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")
    if sys.platform == "linux" and not any(map(os.environ.get, named)):
        return False  # trying would print Wayland's own complaints
    try:
        pygame.display.init()
    except pygame.error:
        return False
    # With no screen, SDL falls back on a driver that draws nowhere.
    driver = pygame.display.get_driver()
    return driver not in ("offscreen", "dummy") or driver == os.environ.get("SDL_VIDEODRIVER")


def require_display(instead: str) -> None:
    if not _has_display():
        raise UserError(f"There is no display to open a window on. {instead}")


class Pacer:
    """Limits the frame rate. It sleeps until deadlines, as pygame's whole milliseconds drift."""

    def __init__(self, frames_per_second: float) -> None:
        self._interval = 1 / frames_per_second
        self._due = 0.0

    def wait(self) -> None:
        now = time.monotonic()
        self._due = now if now - self._due > 0.25 else self._due + self._interval
        time.sleep(max(self._due - now, 0))


class Window:
    def __init__(
        self, title: str, screen_shape: tuple[int, ...], rows: int, scale: int | None = None
    ) -> None:
        pygame.display.init()
        pygame.font.init()
        height, width = screen_shape[:2]
        scale = scale or max(min(_PICTURE_WIDTH // width, 720 // height), 1)
        self._picture = pygame.Rect(0, 0, width * scale, height * scale)
        tall = max(self._picture.height, min(rows * _ROW_HEIGHT + 2 * _MARGIN, 900))
        self._picture.centery = tall // 2
        self._surface = pygame.display.set_mode((self._picture.width + _PANEL_WIDTH, tall))
        pygame.display.set_caption(title)
        self._font = pygame.font.Font(None, 22)
        self.controls = Controls()

    def draw(self, screen: np.ndarray, rows: Sequence[Row]) -> None:
        self._surface.fill(BACKGROUND)
        picture = pygame.image.frombuffer(screen.tobytes(), screen.shape[1::-1], "RGB")
        self._surface.blit(pygame.transform.scale(picture, self._picture.size), self._picture)
        for number, row in enumerate(rows):
            self._draw_row(row, _MARGIN + number * _ROW_HEIGHT)
        pygame.display.flip()

    def _draw_row(self, row: Row, top: int) -> None:
        left, right = self._picture.width + _MARGIN, self._surface.get_width() - _MARGIN
        colour = MARKED if row.marked else DIM if row.dim else TEXT
        if row.bar is not None:
            bar = (left + 104, top + 1, 2 + round(row.bar * 96), 13)
            pygame.draw.rect(self._surface, MARKED if row.marked else BAR, bar)
        for text, on_left in ((row.label, True), (row.value, False)):
            printable = "".join(filter(str.isprintable, text[:60]))
            image = self._font.render(printable, True, colour)
            self._surface.blit(image, (left if on_left else right - image.get_width(), top))

    def close(self) -> None:
        self.controls.close()
        pygame.display.quit()
