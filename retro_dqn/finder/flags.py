"""Bytes that say that a game is over: alike in every ended game, and never so in play."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from retro_dqn.finder.rules import Rule
from retro_dqn.finder.trace import RamTrace
from retro_dqn.finder.tracer import FRAMES_PER_SAMPLE

_PAIRED = 40


def _tests(name: str, offsets: Sequence[int], values: np.ndarray, addresses: np.ndarray) -> Rule:
    named = {f"{name}_{addresses[offset]:X}": offset for offset in offsets}
    return Rule(
        {key: {"address": int(addresses[o]), "type": "|u1"} for key, o in named.items()},
        {key: {"op": "equal", "reference": int(values[o])} for key, o in named.items()},
    )


def find_flag(
    name: str,
    ended: Sequence[np.ndarray],
    playing: Sequence[RamTrace],
    addresses: np.ndarray,
    others: Sequence[np.ndarray] = (),
    beside: int | None = None,
    among: Sequence[int] | None = None,
) -> Rule | None:
    """`ended` and `others` are whole memories, of games that are over and that are not.

    With `beside`, the address of a variable that is tested too, one byte near it is enough. So
    is one of the addresses in `among`, which rules out all others.
    """
    values = ended[0]
    is_alike = np.all([memory == values for memory in ended], axis=0)
    seen, changes = np.zeros(len(values), bool), np.zeros(len(values))
    for memory in (*others, *(trace.start for trace in playing)):
        seen |= memory == values
    for trace in playing:
        seen[trace.offsets[trace.news == values[trace.offsets]]] = True
        is_alike[trace.dropped] = False
        changes += np.bincount(trace.offsets, minlength=len(values))
    if beside is not None:
        is_alike &= addresses != beside
    if among is not None:
        is_alike &= np.isin(addresses, among)

    # A flag is small and still. A long run of them is the text of a screen.
    is_new = is_alike & ~seen
    crowd = np.convolve(is_new, np.ones(9), "same")
    cost = (
        np.log2(1 + changes / len(playing))
        + crowd / 3
        + np.isin(values, (0, 1, 2, 255), invert=True)
    )
    if beside is not None:
        cost += np.log2(1 + np.abs(addresses - beside)) / 2
    if len(flags := np.flatnonzero(is_new)):
        best = flags[np.argsort(cost[flags], kind="stable")][: 1 if beside or among else 2]
        return _tests(name, best.tolist(), values, addresses)

    # A clock's minutes and seconds are each 0 in play, and never together.
    moving = np.flatnonzero(is_alike & (changes > 0) & (playing[0].start != values))
    moving = moving[np.argsort(changes[moving], kind="stable")][:_PAIRED]
    rows = [*(trace.columns(moving) for trace in playing), *(m[None, moving] for m in others)]
    matches = np.concatenate(rows) == values[moving]
    for first, second in combinations(range(len(moving)), 2):
        if not (matches[:, first] & matches[:, second]).any():
            return _tests(name, moving[[first, second]].tolist(), values, addresses)
    return None


def stopped_counter(
    name: str,
    ended: Sequence[Sequence[np.ndarray]],
    playing: Sequence[RamTrace],
    addresses: np.ndarray,
) -> Rule | None:
    """For a game that just freezes: a count of frames, which stands still in each ended game."""
    fits = np.all([memory == game[0] for game in ended for memory in game], axis=0)
    for trace in playing:
        counts = np.abs((trace.news - trace.olds).view(np.int8)) == FRAMES_PER_SAMPLE
        fits &= np.bincount(trace.offsets, counts, len(fits)) == trace.length - 1
    if not fits.any():
        return None
    entry = {"address": int(addresses[fits.argmax()]), "type": "|u1"}
    return Rule({name: entry}, {name: {"measurement": "delta", "op": "zero"}})
