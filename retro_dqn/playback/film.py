"""Film the steps that are shown to it, with any overlay and caption."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import IO

import numpy as np

from retro_dqn.envs.spec import GameSpec, Spec
from retro_dqn.playback.overlay import Overlay, caption_bar
from retro_dqn.records.steps import StepView
from retro_dqn.runs.video import open_video
from retro_dqn.system.opencv import enlarged
from retro_dqn.system.outputs import output_file

_WIDEST_ENLARGED, _LEAST_OVERLAY_HEIGHT = 1280, 320
_DIRECTIONS = ("UP", "DOWN", "LEFT", "RIGHT")


def _used_buttons(spec: GameSpec) -> list[str]:
    slots: set[int] = set()
    for action in spec.actions:
        slots |= action.held | action.tapped | action.turbo
        slots |= set() if action.sequence is None else set(action.sequence.nonzero()[1].tolist())
    names = (spec.integration.rom.console.buttons[slot] for slot in sorted(slots))
    return [name for name in names if name and name not in _DIRECTIONS]


class Film:
    """Give a `caption` from the first frame, or never. Its text may change."""

    def __init__(
        self, file: IO[bytes], suffix: str, spec: Spec, scale: int | None, overlay: bool
    ) -> None:
        height, width = spec.screen_shape[:2]
        most = 2 if suffix.lower() == ".gif" else 4
        times = scale or min(most, max(_WIDEST_ENLARGED // width, 1))
        times = max(times, -(-_LEAST_OVERLAY_HEIGHT // height) * (overlay and not scale))
        # A player gives the pixels their shape, but would stretch an overlay too.
        widened = spec.pixel_ratio if overlay else 1
        self._size, self.caption = (round(width * times * widened), height * times), ""
        may_halve = times == 2 and not (scale or overlay)
        self._writer = open_video(
            file,
            suffix,
            spec.frames_per_second,
            spec.sound_rate,
            may_halve,
            spec.pixel_ratio / widened,
        )
        buttons = _used_buttons(spec) if isinstance(spec, GameSpec) else None
        self._overlay = Overlay(spec.action_names, buttons, self._size[1]) if overlay else None
        self._names = spec.integration.rom.console.buttons if isinstance(spec, GameSpec) else ()

    def __call__(self, view: StepView) -> None:
        for screen, sound, buttons in zip_longest(view.screens, view.sounds, view.buttons):
            picture = enlarged(screen, self._size)
            if self._overlay:
                slots = () if buttons is None else np.flatnonzero(buttons)
                down = [str(self._names[slot]) for slot in slots]
                picture = np.hstack([picture, self._overlay.draw(view, down)])
            if self.caption:
                zoom = max(self._size[1] / _LEAST_OVERLAY_HEIGHT, 1)
                picture = np.vstack([picture, caption_bar(self.caption, picture.shape[1], zoom)])
            self._writer.add(picture, sound)

    def close(self) -> None:
        self._writer.close()


@contextmanager
def filming(
    path: Path, spec: Spec, scale: int | None = None, overlay: bool = False
) -> Iterator[Film]:
    spec.require_screen("--video")
    with output_file(path) as file, closing(Film(file, path.suffix, spec, scale, overlay)) as film:
        yield film
