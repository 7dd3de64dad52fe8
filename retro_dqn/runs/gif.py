"""A GIF that is small enough to post.

A GIF stores only what changed between frames if they share a palette. That is known only at the
end, so the frames wait in a temporary file.
"""

import io
import tempfile
from collections.abc import Iterator
from fractions import Fraction
from typing import IO, Any

import av
import av.filter
import numpy as np
import zstandard

# A GIF counts in hundredths of a second, and browsers slow down its shortest delays.
_RATE = Fraction(25)
BYTES_PER_SECOND, _LEAST_BUDGET_SECONDS = 64_000, 10
_FRAMES_APART = (1, 2, 3, 4, 5)
_PALETTE_EVERY = 3


def _frame(picture: np.ndarray, number: int) -> Any:
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
    frame.pts = number
    return frame


def _source(graph: av.filter.Graph, like: Any) -> Any:
    return graph.add_buffer(
        width=like.width, height=like.height, format=like.format, time_base=1 / _RATE
    )


class GifWriter:
    def __init__(self, file: IO[bytes], frames_per_second: float, may_halve: bool) -> None:
        """`may_halve` says that its pictures are enlarged twice, which it may undo."""
        self._file, self._may_halve = file, may_halve
        game_rate = Fraction(frames_per_second).limit_denominator(1000)
        self._rate = min(_RATE, game_rate)
        self._kept_per_seen, self._seen = self._rate / game_rate, 0
        self._spool = tempfile.TemporaryFile(prefix="retro-dqn-")  # noqa: SIM115
        self._sizes: list[int] = []

    def add(self, picture: np.ndarray, sound: np.ndarray | None = None) -> None:
        self._seen += 1
        if len(self._sizes) < self._seen * self._kept_per_seen:
            self._shape = picture.shape
            self._sizes.append(self._spool.write(zstandard.compress(picture.tobytes(), 1)))

    def _frames(self, shrink: int, apart: int) -> Iterator[Any]:
        self._spool.seek(0)
        for number, size in enumerate(self._sizes):
            packed = self._spool.read(size)
            if number % apart == 0:
                picture = np.frombuffer(zstandard.decompress(packed), np.uint8).reshape(self._shape)
                yield _frame(picture[::shrink, ::shrink], number // apart)

    def _palette(self, shrink: int) -> Any:
        graph = av.filter.Graph()
        source = _source(graph, next(self._frames(shrink, 1)))
        graph.link_nodes(source, graph.add("palettegen"), graph.add("buffersink")).configure()
        for frame in self._frames(shrink, _PALETTE_EVERY):
            source.push(frame)
        source.push(None)
        return graph.pull()

    def _encode(self, palette: Any, shrink: int, apart: int, budget: float) -> io.BytesIO | None:
        """None as soon as it passes the budget."""
        graph, gif, first = av.filter.Graph(), io.BytesIO(), next(self._frames(shrink, 1))
        pictures, colours = _source(graph, first), _source(graph, palette)
        painter = graph.add("paletteuse", "dither=none")
        pictures.link_to(painter, 0, 0)
        colours.link_to(painter, 0, 1)
        painter.link_to(graph.add("buffersink"))
        graph.configure()
        palette.pts = 0
        colours.push(palette)
        colours.push(None)
        with av.open(gif, "w", format="gif") as container:
            stream: Any = container.add_stream("gif", rate=self._rate / apart)
            stream.width, stream.height, stream.pix_fmt = first.width, first.height, "pal8"
            for frame in self._frames(shrink, apart):
                pictures.push(frame)
                painted: Any = graph.pull()
                painted.pts, painted.time_base = frame.pts, apart / self._rate
                container.mux(stream.encode(painted))
                if gif.tell() > budget:
                    return None
            container.mux(stream.encode())
        return gif if gif.tell() <= budget else None

    def close(self) -> None:
        """A game that scrolls changes every pixel, and so gets a smaller or a choppier GIF."""
        with self._spool:
            if not self._sizes:
                return
            shrink = 1 + self._may_halve
            palette, seconds = self._palette(shrink), float(len(self._sizes) / self._rate)
            budget = BYTES_PER_SECOND * max(seconds, _LEAST_BUDGET_SECONDS)
            tries = [*dict.fromkeys([(1, 1), *((shrink, apart) for apart in _FRAMES_APART)])]
            for how in tries:
                if gif := self._encode(palette, *how, np.inf if how == tries[-1] else budget):
                    self._file.write(gif.getbuffer())
                    return
