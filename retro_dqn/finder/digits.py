"""Is a variable drawn as a number? Then its tens stand just left of its units, and stay there."""

from collections.abc import Callable

import numpy as np

from retro_dqn.finder import screens
from retro_dqn.finder.screens import Box

_WIDEST_GAP = 24


def _units(base: np.ndarray, one_more: np.ndarray, ten_more: np.ndarray) -> list[Box]:
    """Other changes may be anywhere: a high score, or an opponent who minds the score."""
    tens = screens.display_boxes(base, ten_more)
    return [
        unit
        for unit in screens.display_boxes(base, one_more)
        if any(
            ten.shares_rows(unit)
            and ten.x + ten.width < unit.x + unit.width - 1
            and ten.is_near(unit, _WIDEST_GAP)
            for ten in tens
        )
    ]


def units_box(look: Callable[[int], list[np.ndarray]], value: int, most: int) -> Box | None:
    """`look` writes a value, and gives the screens that follow. A last 0 may go undrawn."""
    for unit in (1, 10):
        if value + 21 * unit <= most:
            films = [look(value + more * unit) for more in (11, 12, 21)]
            boxes = [box for pictures in zip(*films, strict=True) for box in _units(*pictures)]
            if steady := [box for box in boxes if boxes.count(box) > 1]:
                return steady[0]
    return None
