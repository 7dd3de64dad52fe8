"""MP4 and GIF at the game's true speed, written as the frames come."""

from fractions import Fraction
from pathlib import Path
from typing import IO, Any

import av
import av.filter
import numpy as np

from retro_dqn.errors import FileError
from retro_dqn.records.steps import StepView
from retro_dqn.system.opencv import cv2

# A GIF counts in hundredths of a second, and browsers slow down its shortest delays.
_GIF_RATE = 25
_WIDEST_ENLARGED = 1280


def require_video_name(path: Path) -> None:
    if path.suffix.lower() not in (".mp4", ".gif"):
        raise FileError(path, "should end in .mp4 or .gif.")


def _palette_graph(width: int, height: int) -> av.filter.Graph:
    """Each frame gets its own colours, so that none has to be held back."""
    graph = av.filter.Graph()
    source = graph.add_buffer(
        width=width, height=height, format=av.VideoFormat("rgb24"), time_base=Fraction(1, _GIF_RATE)
    )
    split = graph.add("split")
    palette = graph.add("palettegen", "stats_mode=single")
    painter = graph.add("paletteuse", "new=1:dither=none")
    source.link_to(split)
    split.link_to(painter, 0, 0)
    split.link_to(palette, 1, 0)
    palette.link_to(painter, 0, 1)
    painter.link_to(graph.add("buffersink"))
    graph.configure()
    return graph


class VideoWriter:
    def __init__(
        self,
        file: IO[bytes],
        suffix: str,
        screen_shape: tuple[int, ...],
        frames_per_second: float,
        scale: int | None = None,
    ) -> None:
        is_gif = suffix.lower() == ".gif"
        scale = scale or min(2 if is_gif else 4, max(_WIDEST_ENLARGED // screen_shape[1], 1))
        # H.264 needs even sides.
        width, height = (side * scale + side * scale % 2 for side in screen_shape[1::-1])
        self._size = (width, height)
        game_rate = Fraction(frames_per_second).limit_denominator(1000)
        rate = min(Fraction(_GIF_RATE), game_rate) if is_gif else game_rate
        self._written_per_seen = rate / game_rate
        self._seen = self._written = 0
        self._container = av.open(file, "w", format="gif" if is_gif else "mp4")
        self._stream: Any = self._container.add_stream("gif" if is_gif else "libx264", rate=rate)
        self._stream.width, self._stream.height = width, height
        self._stream.pix_fmt = "pal8" if is_gif else "yuv420p"
        if not is_gif:
            self._stream.options = {"preset": "veryfast", "crf": "20"}
        self._graph = _palette_graph(width, height) if is_gif else None

    def add(self, screen: np.ndarray) -> None:
        self._seen += 1
        if self._written >= self._seen * self._written_per_seen:
            return
        enlarged = cv2.resize(screen, self._size, interpolation=cv2.INTER_NEAREST)
        frame: Any = av.VideoFrame.from_ndarray(enlarged.astype(np.uint8, copy=False), "rgb24")
        frame.pts = self._written
        self._written += 1
        if self._graph:
            self._graph.push(frame)
            frame = self._graph.pull()
        self._container.mux(self._stream.encode(frame))

    def __call__(self, view: StepView) -> None:
        for screen in view.screens:
            self.add(screen)

    def close(self) -> None:
        self._container.mux(self._stream.encode())
        self._container.close()
