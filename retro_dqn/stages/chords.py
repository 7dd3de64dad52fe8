"""Random play for a rollout. Each button has its own rhythm, so a run goes on through a jump."""

import random
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from retro_dqn.experiments.inputs import DIRECTIONS, FRAMES_PER_SAMPLE
from retro_dqn.integration.consoles import Console
from retro_dqn.stages.survey import Survey

_SAMPLES = 160
_ONWARD_SHARE = 0.6  # of the rollouts
_PROVEN_SHARE = 0.5  # of them, which take one of the latest styles that found new cells
_PROVEN_STYLES = 64
_FAVOURED_SHARES = (0.6, 0.6, 0.95)  # of a rollout's directions
_DIRECTIONS = (*DIRECTIONS, "LEFT", "RIGHT", None)
_LONGEST_HOLDS = (4, 10, 20)  # of a direction, in samples
_RARE_BUTTON_SHARE = 0.2
# Of the rollouts, in which UP or DOWN is pressed as a button is. So a door is tried in passing.
_VERTICAL_SHARE = 0.3
_KEEPING_SHARE = 0.5
_LONGEST_KEPT = 8  # samples

# The fewest and the most samples for which a button is down, and then up.
Rhythm = tuple[tuple[int, int], tuple[int, int]]
_RHYTHMS: tuple[Rhythm, ...] = (
    ((0, 0), (_SAMPLES, _SAMPLES)),
    ((_SAMPLES, _SAMPLES), (0, 0)),
    ((1, 1), (1, 3)),
    ((1, 10), (1, 10)),
    ((5, 12), (1, 3)),
)


@dataclass(frozen=True)
class Style:
    """A way of playing, such as running right with long jumps, apart from its timing."""

    favoured: str | None
    favoured_share: float
    longest_hold: int
    rhythms: Mapping[str, Rhythm]  # by button


class Styles:
    """A game rewards some styles, as with a button that runs, so those are played more."""

    def __init__(self, survey: Survey, rng: random.Random) -> None:
        self._survey, self._rng = survey, rng
        self._proven = deque[Style](maxlen=_PROVEN_STYLES)

    def _new(self) -> Style:
        survey, rng = self._survey, self._rng
        rare = [button for button in survey.rare_buttons if rng.random() < _RARE_BUTTON_SHARE]
        vertical = [rng.choice(("UP", "UP", "DOWN"))] if rng.random() < _VERTICAL_SHARE else []
        return Style(
            rng.choice(_DIRECTIONS),
            rng.choice(_FAVOURED_SHARES),
            rng.choice(_LONGEST_HOLDS),
            {button: rng.choice(_RHYTHMS) for button in [*survey.buttons, *rare, *vertical]},
        )

    def draw(self, onward: Sequence[str]) -> Style:
        """Most favour one of the directions `onward`, if there are any."""
        rng = self._rng
        is_proven = self._proven and rng.random() < _PROVEN_SHARE
        style = rng.choice(self._proven) if is_proven else self._new()
        if onward and rng.random() < _ONWARD_SHARE:
            return replace(style, favoured=rng.choice(onward))
        return style

    def note_proven(self, style: Style) -> None:
        self._proven.append(style)


def random_chords(console: Console, style: Style, seed: int, held: np.ndarray) -> np.ndarray:
    """Some first keep the buttons that are `held`, since letting go would cut a jump short."""
    rng, samples = random.Random(seed), np.zeros((_SAMPLES, len(console.buttons)), np.uint8)
    first = 0
    while first < _SAMPLES:
        is_favoured = rng.random() < style.favoured_share
        direction = style.favoured if is_favoured else rng.choice(_DIRECTIONS)
        hold = rng.randint(1, style.longest_hold)
        if direction:
            samples[first : first + hold, console.buttons.index(direction)] = 1
        first += hold
    if "UP" in style.rhythms or "DOWN" in style.rhythms:  # no pad presses both
        samples[:, [*map(console.buttons.index, ("UP", "DOWN"))]] = 0
    for button, (down, up) in style.rhythms.items():
        first = rng.choice((0, rng.randint(*up)))
        while first < _SAMPLES:
            hold = rng.randint(*down)
            samples[first : first + hold, console.buttons.index(button)] = 1
            first += hold + rng.randint(*up)
    if rng.random() < _KEEPING_SHARE:
        samples[: rng.randint(1, _LONGEST_KEPT)] = held
    return samples.repeat(FRAMES_PER_SAMPLE, axis=0)
