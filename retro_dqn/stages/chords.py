"""Random play for a rollout. Each button has its own rhythm, so a run goes on through a jump."""

import random

import numpy as np

from retro_dqn.experiments.inputs import DIRECTIONS, FRAMES_PER_SAMPLE
from retro_dqn.integration.consoles import Console
from retro_dqn.stages.survey import Survey

_SAMPLES = 160
_ONWARD_SHARE = 0.6  # of the rollouts
_FAVOURED_SHARE = 0.6  # of a rollout's directions
_DIRECTIONS = (*DIRECTIONS, "LEFT", "RIGHT", None)
_LONGEST_HOLDS = (4, 10, 20)  # of a direction, in samples
_RARE_BUTTON_SHARE = 0.2
_KEEPING_SHARE = 0.5
_LONGEST_KEPT = 8  # samples
# The fewest and the most samples for which a button is down, and then up.
_RHYTHMS = (
    ((0, 0), (_SAMPLES, _SAMPLES)),
    ((_SAMPLES, _SAMPLES), (0, 0)),
    ((1, 1), (1, 3)),
    ((1, 10), (1, 10)),
    ((5, 12), (1, 3)),
)


def random_chords(
    console: Console, survey: Survey, seed: int, onward: str | None, held: np.ndarray
) -> np.ndarray:
    """Most favour the direction `onward`, and others one of their own.

    Some first keep the buttons that are `held`, since letting go would cut a jump short.
    """
    rng, samples = random.Random(seed), np.zeros((_SAMPLES, len(console.buttons)), np.uint8)
    favoured = onward if onward and rng.random() < _ONWARD_SHARE else rng.choice(_DIRECTIONS)
    longest, first = rng.choice(_LONGEST_HOLDS), 0
    while first < _SAMPLES:
        direction = favoured if rng.random() < _FAVOURED_SHARE else rng.choice(_DIRECTIONS)
        hold = rng.randint(1, longest)
        if direction:
            samples[first : first + hold, console.buttons.index(direction)] = 1
        first += hold
    rare = [button for button in survey.rare_buttons if rng.random() < _RARE_BUTTON_SHARE]
    for button in [*survey.buttons, *rare]:
        down, up = rng.choice(_RHYTHMS)
        first = rng.choice((0, rng.randint(*up)))
        while first < _SAMPLES:
            hold = rng.randint(*down)
            samples[first : first + hold, console.buttons.index(button)] = 1
            first += hold + rng.randint(*up)
    if rng.random() < _KEEPING_SHARE:
        samples[: rng.randint(1, _LONGEST_KEPT)] = held
    return samples.repeat(FRAMES_PER_SAMPLE, axis=0)
