"""Buttons for a stretch of play. Inputs are always uint8 [frame, button]."""

import random
from collections.abc import Sequence

import numpy as np

from retro_dqn.integration.actions import button_cycle, parse_action
from retro_dqn.integration.consoles import Console

# RAM is sampled, and automatic play changes its buttons, at the rate of an agent's usual step.
FRAMES_PER_SAMPLE = 4
DIRECTIONS = ("LEFT", "RIGHT", "UP", "DOWN")

_MENU_BUTTONS = {"START", "SELECT", "MODE", "PAUSE", "RESET", "RUN", "C-MODE", "COLOR", "BW"}
# By seed. Most levels lead to the right.
_FAVOURED = ("RIGHT", None, "LEFT", "RIGHT", "UP", None, "RIGHT", "DOWN")


def action_buttons(console: Console) -> list[str]:
    """Without the Atari's switches, such as LEFT_DIFFICULTY_A."""
    others = {*DIRECTIONS, *_MENU_BUTTONS}
    return [b for b in console.buttons if b and b not in others and "DIFF" not in b]


def confirming_buttons(console: Console) -> list[str]:
    """Those that may get past a title or a menu, the likeliest first."""
    starts = [button for button in ("START", "RUN", "RESET") if button in console.buttons]
    return starts + sorted(action_buttons(console), key=lambda button: button not in "ABC")[:3]


def favoured_way(seed: int) -> str | None:
    return _FAVOURED[seed % len(_FAVOURED)]


def repeated(inputs: np.ndarray, frames: int) -> np.ndarray:
    return np.resize(inputs, (frames, inputs.shape[1]))


def pressing(console: Console, action: str, frames: int = FRAMES_PER_SAMPLE) -> np.ndarray:
    """An action such as "NOOP" or "RIGHT+tap B"."""
    combo = parse_action(action, action, console)
    return repeated(button_cycle(combo, console, FRAMES_PER_SAMPLE), frames)


def random_inputs(
    console: Console, frames: int, seed: int, buttons: Sequence[str], towards: str | None = None
) -> np.ndarray:
    """Stretches of moving, tapping and holding.

    `towards` favours one direction, which is how play gets near an opponent or through a level.
    """
    rng, start = random.Random(seed), 0
    samples = pressing(console, "NOOP", frames // FRAMES_PER_SAMPLE)
    directions = [*DIRECTIONS, *DIRECTIONS[:2], None, None, *[towards] * 9 * bool(towards)]
    while start < len(samples):
        stop = start + rng.randint(2, 14)
        if direction := rng.choice(directions):
            samples[start:stop, console.buttons.index(direction)] = 1
        for button in buttons:
            if rng.random() < max(0.8 / len(buttons), 0.5 * (len(buttons) < 4)):
                rate = rng.choice((1, 2, 2))
                samples[start + 1 : stop : rate, console.buttons.index(button)] = 1
        start = stop
    return samples.repeat(FRAMES_PER_SAMPLE, axis=0)


def active_inputs(console: Console, frames: int, seed: int, buttons: Sequence[str]) -> np.ndarray:
    """Each seed has its own direction. Some keep to one button, as an attack may need."""
    choices = [buttons, *([button] for button in buttons)]
    pressed = choices[seed % len(choices)]
    return random_inputs(console, frames, seed, pressed, favoured_way(seed))
