"""Bytes that say that a game is over: alike in every ended game, and never so in play."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from retro_dqn.experiments.inputs import FRAMES_PER_SAMPLE
from retro_dqn.experiments.trace import RamTrace
from retro_dqn.finder.rules import Rule
from retro_dqn.finder.traces.whole_games import WholeGame

_PAIRED = 40  # bytes that are tried two at a time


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
    """`ended` and `others` are all of RAM, in games that are over and that are not.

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
        changes += trace.count()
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


def _stopped_counter(games: Sequence[WholeGame], addresses: np.ndarray) -> Rule | None:
    """For a game that just freezes: a count of frames, which stands still in each ended game."""
    fits = np.all([ram == game.ended[1] for game in games for ram in game.ended[1:]], axis=0)
    for trace in (game.playing for game in games):
        fits &= trace.count(np.abs(trace.steps) == FRAMES_PER_SAMPLE) == trace.length - 1
    if not fits.any():
        return None
    entry = {"address": int(addresses[fits.argmax()]), "type": "|u1"}
    return Rule({"clock": entry}, {"clock": {"measurement": "delta", "op": "zero"}})


def _trusted(games: list[WholeGame]) -> Iterator[list[WholeGame]]:
    """All, and then fewer: one may have stopped for another reason, or run through its end."""
    by_length = sorted(games, key=lambda game: game.playing.length)
    yield games
    if len(games) > 2:
        yield from (by_length[:n] + by_length[n + 1 :] for n in range(len(games)))
    if len(games) > 3:
        yield from (by_length[len(games) // 2 :], by_length[: len(games) // 2])


def game_over_tests(
    games: list[WholeGame], addresses: np.ndarray, lives: Sequence[int]
) -> list[Rule]:
    """The likeliest first. `lives` are addresses that are tried before all others."""
    if len(games) < 2:
        return []

    def flag(looks: slice, among: Sequence[int] | None = None) -> Rule | None:
        for some in [games] if among is not None else _trusted(games):
            ended = [ram for game in some for ram in game.ended[looks]]
            playing, start = [game.playing for game in some], [some[0].start]
            if rule := find_flag("over", ended, playing, addresses, start, among=among):
                return rule
        return None

    # A late sign may be skipped by a button, and an early one may belong to one way of dying.
    always, late, early = slice(None), slice(2, None), slice(2)
    found = [flag(late, lives) or flag(early, lives), flag(always) or flag(early)]
    found += [flag(late) or flag(slice(-1, None)), _stopped_counter(games, addresses)]
    return [rule for n, rule in enumerate(found) if rule and rule not in found[:n]]
