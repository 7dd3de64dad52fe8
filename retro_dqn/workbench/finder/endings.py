"""The test for a value that has run out, and endings that no such value tells."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from retro_dqn.workbench.finder.control import Control
from retro_dqn.workbench.finder.counters import Suspect
from retro_dqn.workbench.finder.flags import find_flag
from retro_dqn.workbench.finder.health import Health, Hit
from retro_dqn.workbench.finder.plays import Plays, active_inputs, holding
from retro_dqn.workbench.finder.pool import TracerPool
from retro_dqn.workbench.finder.rules import Rule
from retro_dqn.workbench.finder.trace import RamTrace, record_on
from retro_dqn.workbench.finder.tracer import Moment, Tracer

LONGEST_GAME_SAMPLES = 3000

_FLAG_LOOKS, _FLAG_EXAMPLES = (1, 4, 15, 45, 60), 4
_CHECK_SAMPLES, _STILL_SAMPLES, _WHOLE_GAMES = 48, (20, 50, 80), 4


def _around_the_last_hit(
    tracer: Tracer, moment: Moment, suspect: Health
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Memories after a hit that ends it, and after ones that do not."""
    hit = Hit(tracer, moment, suspect.place)
    ended = hit.aftermath(suspect.last, _FLAG_LOOKS, False)
    at_the_last = hit.aftermath(suspect.last + suspect.step, _FLAG_LOOKS[:1], False)
    safe = hit.aftermath(suspect.last + 2 * suspect.step, _FLAG_LOOKS, True)
    return ended.memories, at_the_last.memories + safe.memories


def _flagged(pool: TracerPool, plays: Plays, name: str, suspect: Health) -> Rule | None:
    jobs = [(moment, suspect) for moment in plays.first_moves(suspect.place, -1)[:_FLAG_EXAMPLES]]
    examples = pool.surviving(_around_the_last_hit, jobs)
    at_last = [np.flatnonzero(values <= suspect.last) for values in plays.series(suspect.place)]
    playing = plays.cut([low[0] if len(low) else LONGEST_GAME_SAMPLES for low in at_last]).traces
    alive = [memory for _, memories in examples for memory in memories]
    for look in range(len(_FLAG_LOOKS) - 1 if examples else 0):  # the sooner, the better
        ended = [memory for memories, _ in examples for memory in memories[look : look + 2]]
        address = suspect.place.address
        if flag := find_flag(f"{name}_gone", ended, playing, pool.addresses, alive, address):
            return flag
    return None


def running_out(pool: TracerPool, plays: Plays, name: str, suspect: Health) -> Rule | None:
    """None where neither the value nor a flag shows its last hit."""

    def rule(test: dict[str, Any]) -> Rule:
        return Rule({name: suspect.entry}, {name: test})

    last, after = suspect.last, suspect.after_last[0] if suspect.after_last else None
    if suspect.goes_negative:
        is_zero_alive = suspect.ending and not last
        return rule(
            {"op": "negative"} if is_zero_alive else {"op": "less-or-equal", "reference": 0}
        )
    if not suspect.ending or after == 0:
        return rule({"op": "zero"})
    if flag := _flagged(pool, plays, name, suspect):
        most = max(last, suspect.step if last else 0)
        return rule({"op": "less-or-equal", "reference": most}) | flag
    if after is not None and after > last + 1:
        return rule({"measurement": "delta", "op": "greater-or-equal", "reference": after - last})
    return None


def at_its_last(name: str, suspect: Health) -> Rule:
    """One hit early."""
    return Rule({name: suspect.entry}, {name: {"op": "less-or-equal", "reference": suspect.last}})


def first_fall(name: str, entry: dict[str, Any]) -> Rule:
    return Rule({name: entry}, {name: {"measurement": "delta", "op": "negative"}})


@dataclass(frozen=True)
class _WholeGame:
    """`ended` is empty where the pad worked to the last."""

    playing: RamTrace
    ended: list[np.ndarray]


def _play_to_the_end(tracer: Tracer, inputs: np.ndarray, control: Control) -> _WholeGame:
    obeyed_at, ended = [0], list[np.ndarray]()

    def is_over(sample: int) -> bool:
        if not sample or (sample > 2 * _CHECK_SAMPLES and sample % _CHECK_SAMPLES):
            return False
        snapshot = tracer.snapshot()
        if control.holds(tracer, snapshot):
            obeyed_at.append(sample)
            return False
        # Left alone, since a button may start another game.
        for samples in _STILL_SAMPLES:
            tracer.play(holding(tracer.console, [], samples))
            ended.append(tracer.memory())
            if control.holds(tracer, tracer.snapshot()):
                ended.clear()
                break
        tracer.restore(snapshot)
        return bool(ended)

    tracer.begin()
    trace = record_on(tracer, inputs, is_over)
    return _WholeGame(trace.cut(obeyed_at[-1]), ended[1:] if obeyed_at[-1] else [])


def game_over_flag(pool: TracerPool, control: Control, buttons: Sequence[str]) -> Rule | None:
    """For a game with no lives: play on until the pad stops working, and see what is then so."""
    if not control.axes:
        return None
    tapes = [
        active_inputs(pool.console, LONGEST_GAME_SAMPLES, n, buttons) for n in range(_WHOLE_GAMES)
    ]
    games = pool.map(_play_to_the_end, [(inputs, control) for inputs in tapes[:2]])
    if any(game.ended for game in games):
        games += pool.map(_play_to_the_end, [(inputs, control) for inputs in tapes[2:]])
    over = [game for game in games if game.ended]
    if len(over) < 2:
        return None
    ended = [memory for game in over for memory in game.ended]
    return find_flag("over", ended, [game.playing for game in over], pool.addresses)


def score_cleared(plays: Plays, score: Suspect) -> Rule | None:
    """For a game that starts again by itself."""
    falls = [v[1:][np.diff(v) < 0] for v in plays.series(score.place)]
    landings = np.concatenate(falls)
    if len(landings) < 2 or (landings > score.start).any() or not score.place.type.is_named:
        return None
    return first_fall("score", score.entry)
