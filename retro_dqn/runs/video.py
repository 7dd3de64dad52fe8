"""An MP4 with sound, at the game's true speed."""

import io
import mmap
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import IO, Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from retro_dqn.errors import FileError

# Every player takes it, and no console's own rate is one of AAC's.
_SOUND_RATE = 48_000
_BT_709 = _LIMITED_RANGE = 1  # as FFmpeg numbers them


def require_video_name(path: Path) -> None:
    if path.suffix.lower() not in (".mp4", ".gif"):
        raise FileError(path, "should end in .mp4 or .gif.")


class _Sink:
    """The file, for FFmpeg. PyAV garbles an error in a callback, so it is kept for the caller."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._error: OSError | None = None

    def _attempt(self, method: Callable[..., Any], *args: Any) -> Any:
        try:
            return 0 if self._error else method(*args)
        except OSError as error:
            self._error = error
            return 0

    def write(self, data: bytes) -> None:
        self._attempt(self._file.write, data)

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._attempt(self._file.seek, offset, whence)

    def tell(self) -> int:
        return self._attempt(self._file.tell)

    def read_back(self, *_: object) -> Any:
        self._attempt(self._file.flush)
        if self._error:
            return io.BytesIO()
        return mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)

    def require_written(self) -> None:
        if self._error:
            raise self._error


class Mp4Writer:
    """Written as the frames come, into a real file that can also be read."""

    def __init__(
        self,
        file: IO[bytes],
        frames_per_second: float,
        sound_rate: float = 0,
        pixel_ratio: float = 1,
        most_bits_per_second: int = 0,
    ) -> None:
        sink: Any = _Sink(file)
        self._require_written = sink.require_written
        # With its index moved to the front, a browser can play it before all has arrived.
        options = {"movflags": "+faststart"}
        self._container = av.open(
            sink, "w", "mp4", container_options=options, io_open=sink.read_back
        )
        rate = Fraction(frames_per_second).limit_denominator(1000)
        self._video: Any = self._container.add_stream("libx264", rate=rate)
        self._video.pix_fmt, self._video.options = "yuv420p", {"preset": "veryfast", "crf": "20"}
        if most := str(most_bits_per_second or ""):
            self._video.options = self._video.options | {"maxrate": most, "bufsize": most}
        codec = self._video.codec_context
        codec.thread_type = "FRAME"  # so that it encodes while the next frames are made
        codec.sample_aspect_ratio = Fraction(pixel_ratio).limit_denominator(100)
        # Untagged, players guess the colours by the picture's size.
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT_709
        codec.color_range = _LIMITED_RANGE
        self._sound_rate, self._frames, self._samples = round(sound_rate), 0, 0
        self._to_yuv = VideoReformatter()
        self._audio: Any = sound_rate and self._container.add_stream("aac", rate=_SOUND_RATE)

    def add(self, picture: np.ndarray, sound: np.ndarray | None = None) -> None:
        """One frame of the game: RGB, always of one size, and int16 [sample, 2]."""
        if any(odd := [side % 2 for side in picture.shape[:2]]):  # H.264 needs even sides
            picture = np.pad(picture, [(0, more) for more in (*odd, 0)], "edge")
        if not self._frames:
            self._video.height, self._video.width = picture.shape[:2]
        frame: Any = av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(picture), "rgb24")
        frame = self._to_yuv.reformat(
            frame, format="yuv420p", dst_colorspace=_BT_709, dst_color_range=_LIMITED_RANGE
        )
        frame.pts, self._frames = self._frames, self._frames + 1
        self._container.mux(self._video.encode(frame))
        if self._audio and sound is not None and len(sound):
            samples: Any = av.AudioFrame.from_ndarray(sound.reshape(1, -1), "s16", "stereo")
            samples.sample_rate, samples.pts = self._sound_rate, self._samples
            self._samples += len(sound)
            self._container.mux(self._audio.encode(samples))
        self._require_written()

    def close(self) -> None:
        self._container.mux(self._video.encode())
        if self._samples:
            self._container.mux(self._audio.encode())
        self._container.close()
        self._require_written()
