"""Record steps as a video, with an optional overlay and caption."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import IO

import numpy as np

from retro_dqn.envs.spec import Spec
from retro_dqn.playback.overlay import Overlay, caption_bar
from retro_dqn.records.steps import StepView
from retro_dqn.runs.gif import GifWriter
from retro_dqn.runs.video import Mp4Writer
from retro_dqn.system.opencv import enlarged
from retro_dqn.system.outputs import output_file

_WIDEST_ENLARGED, _LEAST_OVERLAY_HEIGHT = 1280, 320


class VideoRecorder:
    """Set `caption` before the first frame, or never, since it changes the video's height."""

    def __init__(
        self, file: IO[bytes], suffix: str, spec: Spec, scale: int | None, overlay: bool
    ) -> None:
        height, width = spec.screen_shape[:2]
        most = 2 if suffix.lower() == ".gif" else 4
        times = scale or min(most, max(_WIDEST_ENLARGED // width, 1))
        if overlay and not scale:
            times = max(times, math.ceil(_LEAST_OVERLAY_HEIGHT / height))
        # A video player applies the pixel aspect ratio, but would stretch an overlay too.
        widened = spec.pixel_ratio if overlay else 1
        self._size, self.caption = (round(width * times * widened), height * times), ""
        may_halve, pixel_ratio = times == 2 and not (scale or overlay), spec.pixel_ratio / widened
        self._writer = (
            GifWriter(file, spec.frames_per_second, may_halve)
            if suffix.lower() == ".gif"
            else Mp4Writer(file, spec.frames_per_second, spec.sound_rate, pixel_ratio)
        )
        self._overlay = Overlay(spec, self._size[1]) if overlay else None

    def __call__(self, view: StepView) -> None:
        frames = zip_longest(view.screens, view.sounds, view.buttons, view.variables)
        for screen, sound, buttons, variables in frames:
            picture = enlarged(screen, self._size)
            if self._overlay:
                picture = np.hstack([picture, self._overlay.draw(view, buttons, variables or {})])
            if self.caption:
                zoom = max(self._size[1] / _LEAST_OVERLAY_HEIGHT, 1)
                picture = np.vstack([picture, caption_bar(self.caption, picture.shape[1], zoom)])
            self._writer.add(picture, sound)

    def close(self) -> None:
        self._writer.close()


@contextmanager
def recording_video(
    path: Path, spec: Spec, scale: int | None = None, overlay: bool = False
) -> Iterator[VideoRecorder]:
    spec.require_screen("--video")
    with (
        output_file(path) as file,
        closing(VideoRecorder(file, path.suffix, spec, scale, overlay)) as recorder,
    ):
        yield recorder
