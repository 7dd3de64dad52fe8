"""Places that behave like a health value, judged from recorded play alone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from retro_dqn.workbench.ram_search.numbers import INVALID, NUMBER_TYPES
from retro_dqn.workbench.ram_search.scan import Reading, count_moves, depends_on_play, scan
from retro_dqn.workbench.ram_search.tracer import FRAMES_PER_SAMPLE, RamTrace

MOST_HEALTH = 10_000_000
_TYPES = [type_ for type_ in NUMBER_TYPES if type_.format != "n" and type_.width != 3]


def _until_death(values: np.ndarray) -> np.ndarray:
    """[sample, ...], held at 0 from when it runs out or wraps below zero."""
    wraps = values > 2 * values[0] + 16
    dead = np.logical_or.accumulate((values == 0) | (values == INVALID) | wraps, axis=0)
    return np.where(dead, 0, values)


def samples_alive(series: np.ndarray) -> int:
    return int((_until_death(series) > 0).sum())


def is_timer(reading: Reading) -> bool:
    """It ticks down evenly, and the same whatever is pressed."""
    series = [_until_death(values) for values in reading.series]
    steps = np.diff(max(series, key=lambda values: np.count_nonzero(np.diff(values))))
    ticks = np.flatnonzero(steps < 0)
    if len(ticks) < 4 or np.median(-steps[ticks]) > FRAMES_PER_SAMPLE:
        return False
    gaps = np.diff(ticks)
    is_even = np.mean(np.abs(gaps - np.median(gaps)) <= 1) >= 0.8
    early = [values[: ticks[3] + 2, None] for values in series]
    return bool(is_even and not depends_on_play(early)[0])


def health_readings(
    peaceful: Sequence[RamTrace],
    fighting: Sequence[RamTrace],
    addresses: np.ndarray,
    is_boss: bool,
    hint: int | None,
) -> list[Reading]:
    """The player's health falls in peaceful play; the boss's only when buttons are pressed."""

    def could_be(values: list[np.ndarray]) -> np.ndarray:
        start = values[0][0]
        if hint is not None:
            return start == hint
        rises = count_moves([_until_death(trace) for trace in values], 1).sum(axis=0)
        return (start > 0) & (start <= MOST_HEALTH) & (rises <= 2 * len(values))

    def score(raw: list[np.ndarray]) -> np.ndarray:
        values = [_until_death(trace) for trace in raw]
        # A jump upwards that was taken for a wrap below zero is no proof of a fall.
        falls = np.minimum(count_moves(values, -1), count_moves(raw, -1))
        rises = count_moves(values, 1).sum(axis=0)
        in_peace, all_falls = falls[: len(peaceful)].sum(axis=0), falls.sum(axis=0)
        fits = (in_peace == 0) & (all_falls > 0) if is_boss else in_peace > 0
        if hint is None:  # a few rises may be heals, or the fight starting again
            fits &= 3 * rises <= all_falls
        alive = np.sum([(trace > 0).sum(axis=0) for trace in values], axis=0)
        step = sum(-np.diff(trace, axis=0).clip(max=0).sum(axis=0) for trace in values)
        step = step / all_falls.clip(min=1)
        points = 30 + 2 * np.log2(falls.max(axis=0).clip(1, 16)) + 2 * (falls > 0).mean(axis=0)
        points += 3 * depends_on_play(values) - 8 * rises / all_falls.clip(min=1)
        # A low byte alone jumps up each time that it borrows; health does so once at most.
        points -= 3 * (count_moves(raw, 1) > 1).mean(axis=0)
        points -= 20 * all_falls / alive.clip(min=1) + 0.3 * np.log2(step.clip(min=1))
        return (points - 0.1 * np.log2(1 + values[0][0])).clip(min=0.1) * fits

    readings = scan([*peaceful, *fighting], addresses, could_be, score, _TYPES)
    # A neighbour that only attacks move, such as the boss's health, is no part of the player's.
    judged_on = None if is_boss else len(peaceful)
    return [
        r for r in readings if not replace(r, series=r.series[:judged_on]).has_fixed_last_digits
    ]
