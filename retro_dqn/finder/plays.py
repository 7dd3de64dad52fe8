"""Automatic play, and what it did to RAM."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from retro_dqn.finder.numbers import INVALID, Place
from retro_dqn.finder.pool import TracerPool
from retro_dqn.finder.trace import RamTrace, record
from retro_dqn.finder.tracer import Held, Moment, offsets_of
from retro_dqn.integration.consoles import Console

DIRECTIONS = ("LEFT", "RIGHT", "UP", "DOWN")

_MENU_BUTTONS = {"START", "SELECT", "MODE", "PAUSE", "RESET", "RUN", "C-MODE"}
_FAVOURED = ("RIGHT", None, "LEFT", "RIGHT", "UP", None, "RIGHT", "DOWN")


def action_buttons(console: Console) -> list[str]:
    """Without the Atari's switches, such as LEFT_DIFFICULTY_A."""
    others = {*DIRECTIONS, *_MENU_BUTTONS, "COLOR", "BW"}
    return [b for b in console.buttons if b and b not in others and "DIFF" not in b]


def holding(console: Console, buttons: Sequence[str], samples: int) -> np.ndarray:
    """uint8 [sample, button]."""
    inputs = np.zeros((samples, len(console.buttons)), np.uint8)
    inputs[:, [console.buttons.index(button) for button in buttons]] = 1
    return inputs


def random_inputs(
    console: Console, samples: int, seed: int, buttons: Sequence[str], towards: str | None = None
) -> np.ndarray:
    """Stretches of moving, tapping and holding: uint8 [sample, button].

    `towards` favours one direction, which is how play gets near an opponent or through a level.
    """
    rng, inputs, start = random.Random(seed), holding(console, [], samples), 0
    directions = [*DIRECTIONS, *DIRECTIONS[:2], None, None, *[towards] * 9 * bool(towards)]
    while start < samples:
        stop = start + rng.randint(2, 14)
        if direction := rng.choice(directions):
            inputs[start:stop, console.buttons.index(direction)] = 1
        for button in buttons:
            if rng.random() < max(0.8 / len(buttons), 0.5 * (len(buttons) < 4)):
                rate = rng.choice((1, 2, 2))
                inputs[start + 1 : stop : rate, console.buttons.index(button)] = 1
        start = stop
    return inputs


def active_inputs(console: Console, samples: int, seed: int, buttons: Sequence[str]) -> np.ndarray:
    """Each seed has its own direction. Some keep to one button, as an attack may need."""
    choices = [buttons, *([button] for button in buttons)]
    pressed = choices[seed % len(choices)]
    return random_inputs(console, samples, seed, pressed, _FAVOURED[seed % len(_FAVOURED)])


@dataclass(frozen=True)
class Plays:
    """The first trace is idle, and the first `peaceful` of them press no button but directions."""

    traces: Sequence[RamTrace]
    peaceful: int
    addresses: np.ndarray

    def series(self, place: Place) -> list[np.ndarray]:
        offsets = offsets_of(self.addresses, place)
        if offsets is None:
            return [np.full(trace.length, INVALID) for trace in self.traces]
        first = np.array([0])
        return [place.type.decode(trace.columns(offsets), first)[:, 0] for trace in self.traces]

    def with_more(self, traces: Sequence[RamTrace]) -> "Plays":
        return replace(self, traces=[*self.traces, *traces])

    def cut(self, lengths: Sequence[int]) -> "Plays":
        traces = [trace.cut(length) for trace, length in zip(self.traces, lengths, strict=True)]
        return replace(self, traces=traces)

    def first_moves(self, place: Place, direction: int) -> list[Moment]:
        """Just before each trace's first move, where that goes this way. Peaceful ones lead.

        A fall to 0 comes last, as it may be RAM that was cleared.
        """
        found = []
        for number, values in enumerate(self.series(place)):
            for sample in np.flatnonzero(np.diff(values))[:1].tolist():
                before, after = values[sample : sample + 2]
                if (after - before) * direction > 0 and after != INVALID:
                    is_active = direction < 0 and number >= self.peaceful
                    found.append((after == 0, sample < 2, is_active, sample, number))
        return [self.traces[number].moment(sample) for *_, sample, number in sorted(found)]


def record_active(
    pool: TracerPool, seeds: range, buttons: Sequence[str], samples: int, held: Held
) -> list[RamTrace]:
    jobs = [(active_inputs(pool.console, samples, seed, buttons), held) for seed in seeds]
    return pool.map(record, jobs)


def record_plays(pool: TracerPool, buttons: Sequence[str], samples: int) -> Plays:
    console = pool.console
    peaceful = [holding(console, [], samples)]
    peaceful += [random_inputs(console, samples, 0, [], side) for side in ("RIGHT", "LEFT")]
    active = [active_inputs(console, samples, seed, buttons) for seed in range(7)]
    traces = pool.map(record, [(inputs, {}) for inputs in peaceful + active])
    return Plays(traces, len(peaceful), pool.addresses)
