"""A video's overlay (pressed buttons, the return, variables and action values) and its caption."""

from collections.abc import Collection, Mapping
from itertools import compress

import numpy as np

from retro_dqn.envs.spec import GameSpec, Spec
from retro_dqn.playback.style import BACKGROUND, BAR, DIM, MARKED, TEXT, bar_lengths
from retro_dqn.records.steps import StepView
from retro_dqn.system.opencv import cv2

# The panel is laid out at this size, and drawn at the picture's height.
_WIDTH, _HEIGHT, _MARGIN, _FIRST_ROW, _ROW_HEIGHT = 190, 320, 10, 142, 20
_ARROWS = {"UP": (1, 0), "LEFT": (0, 1), "RIGHT": (2, 1), "DOWN": (1, 2)}
_KEY, _MOST_BUTTONS, _MOST_ROWS = 18, 6, 16
_MOST_VARIABLES, _VARIABLE_HEIGHT = 4, 13
CAPTION_HEIGHT = 20

Colour = tuple[int, int, int]


class _Canvas:
    def __init__(self, width: float, height: float, zoom: float) -> None:
        self._zoom = zoom
        self.image = np.full((round(height * zoom), round(width * zoom), 3), BACKGROUND, np.uint8)

    def _at(self, x: float, y: float) -> tuple[int, int]:
        return round(x * self._zoom), round(y * self._zoom)

    def box(self, x: float, y: float, width: float, height: float, colour: Colour) -> None:
        cv2.rectangle(self.image, self._at(x, y), self._at(x + width, y + height), colour, -1)

    def disc(self, x: float, y: float, radius: float, colour: Colour) -> None:
        cv2.circle(self.image, self._at(x, y), round(radius * self._zoom), colour, -1, cv2.LINE_AA)

    def text(
        self, text: str, x: float, y: float, colour: Colour, size: float = 0.42, anchor: float = 0
    ) -> None:
        """`anchor` is the fraction of its width that is left of x."""
        font, size = cv2.FONT_HERSHEY_SIMPLEX, size * self._zoom
        text = text.encode("ascii", "replace").decode()
        left, base = self._at(x, y)
        left -= round(anchor * cv2.getTextSize(text, font, size, 1)[0][0])
        cv2.putText(self.image, text, (left, base), font, size, colour, 1, cv2.LINE_AA)


def caption_bar(text: str, width: int, zoom: float) -> np.ndarray:
    canvas = _Canvas(width / zoom, CAPTION_HEIGHT, zoom)
    wanted = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, zoom, 1)[0][0]
    canvas.text(text, width / zoom / 2, 14, TEXT, min(0.45, 0.95 * width / max(wanted, 1)), 0.5)
    return canvas.image


def _used_buttons(spec: GameSpec) -> list[str]:
    slots: set[int] = set()
    for action in spec.actions:
        slots |= action.held | action.tapped | action.turbo
        slots |= set() if action.sequence is None else set(action.sequence.nonzero()[1].tolist())
    names = (spec.integration.rom.console.buttons[slot] for slot in sorted(slots))
    return [name for name in names if name and name not in _ARROWS]


def _shown_variables(spec: GameSpec) -> list[str]:
    """Those of the rules come first."""
    used = {*spec.integration.scenario.variable_names, spec.life_name}
    return sorted(spec.variable_names, key=lambda name: name not in used)[:_MOST_VARIABLES]


class Overlay:
    def __init__(self, spec: Spec, height: int) -> None:
        self._spec, self._zoom = spec, height / _HEIGHT
        self._buttons = _used_buttons(spec)[:_MOST_BUTTONS] if isinstance(spec, GameSpec) else []
        self._variables = _shown_variables(spec) if isinstance(spec, GameSpec) else []

    def _draw_gamepad(self, canvas: _Canvas, down: Collection[str | None]) -> None:
        for name, (column, row) in (_ARROWS | {"": (1, 1)}).items():
            colour = MARKED if name in down else BAR
            canvas.box(_MARGIN + column * _KEY, 48 + row * _KEY, _KEY, _KEY, colour)
        for number, name in enumerate(self._buttons):
            x, y = 96 + 34 * (number % 3), 59 + 32 * (number // 3)
            canvas.disc(x, y, 14, MARKED if name in down else BAR)
            label, size = name[:6], 0.45 if len(name) < 3 else 0.24
            canvas.text(label, x, y + 10 * size, BACKGROUND if name in down else TEXT, size, 0.5)

    def draw(
        self, view: StepView, buttons: np.ndarray | None, variables: Mapping[str, int]
    ) -> np.ndarray:
        canvas = _Canvas(_WIDTH, _HEIGHT, self._zoom)
        right, values = _WIDTH - _MARGIN, view.q_values
        canvas.text("Return", _MARGIN, 28, DIM, 0.5)
        canvas.text(f"{view.return_so_far:,.6g}", right, 28, TEXT, 0.65, 1)
        if isinstance(self._spec, GameSpec):
            names = self._spec.integration.rom.console.buttons
            self._draw_gamepad(canvas, [] if buttons is None else list(compress(names, buttons)))
        top = _FIRST_ROW
        for name in filter(variables.__contains__, self._variables):
            canvas.text(name[:14], _MARGIN, top - 20, DIM)
            canvas.text(f"{variables[name]:,}"[:13], right, top - 20, TEXT, anchor=1)
            top += _VARIABLE_HEIGHT
        canvas.text(view.value_kind, _MARGIN, top - 16, DIM)
        bars = bar_lengths(values)
        best = sorted(np.argsort(-values, kind="stable")[:_MOST_ROWS].tolist())
        height = min(_ROW_HEIGHT, (_HEIGHT - top) / len(best))
        size = min(0.42, height / 32)
        for row, action in enumerate(best):
            y, is_taken = top + row * height, np.array_equal(action, view.action)
            colour, thickness = MARKED if is_taken else TEXT, 0.55 * height
            canvas.text(self._spec.action_names[action][:11], _MARGIN, y, colour, size)
            canvas.box(
                92, y - thickness, 1 + 46 * bars[action], thickness, MARKED if is_taken else BAR
            )
            canvas.text(f"{values[action]:.2f}"[:7], right, y, colour, size, 1)
        return canvas.image
