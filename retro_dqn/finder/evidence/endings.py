"""The test for a value that has run out, or been cleared."""

from typing import Any

import numpy as np

from retro_dqn.experiments.plays import Plays
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.experiments.tracer import Moment, Tracer
from retro_dqn.finder.evidence.flags import find_flag
from retro_dqn.finder.evidence.health import Health
from retro_dqn.finder.evidence.hits import Hit
from retro_dqn.finder.evidence.suspect import Suspect
from retro_dqn.finder.rules import Rule
from retro_dqn.finder.traces.whole_games import AFTERMATH_LOOKS

_EXAMPLES = 4  # hits; one alone leaves too many bytes that only happen to fit


def _around_the_last_hit(
    tracer: Tracer, moment: Moment, suspect: Health
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """RAM after a hit that ends it, and after ones that do not."""
    hit = Hit(tracer, moment, suspect.place)
    ended = hit.aftermath(suspect.last, AFTERMATH_LOOKS)
    at_the_last = hit.aftermath(suspect.last + suspect.step, AFTERMATH_LOOKS[:1])
    safe = hit.aftermath(suspect.last + 2 * suspect.step, AFTERMATH_LOOKS, is_kept=True)
    return [*ended.ram], [*at_the_last.ram, *safe.ram]


def _flagged(pool: TracerPool, plays: Plays, name: str, suspect: Health) -> Rule | None:
    jobs = [(moment, suspect) for moment in plays.first_moves(suspect.place, -1)[:_EXAMPLES]]
    examples = pool.surviving(_around_the_last_hit, jobs)
    at_last = [np.append(values <= suspect.last, True) for values in plays.series(suspect.place)]
    playing = plays.cut([int(is_low.argmax()) for is_low in at_last]).traces
    alive = [memory for _, memories in examples for memory in memories]
    for look in range(len(AFTERMATH_LOOKS) - 1 if examples else 0):  # the sooner, the better
        ended = [memory for memories, _ in examples for memory in memories[look : look + 2]]
        address = suspect.place.address
        if flag := find_flag(f"{name}_gone", ended, playing, pool.addresses, alive, address):
            return flag
    return None


def running_out(pool: TracerPool, plays: Plays, name: str, suspect: Health) -> Rule | None:
    """None where neither the value nor a flag shows its last hit."""

    def rule(test: dict[str, Any]) -> Rule:
        return Rule({name: suspect.entry}, {name: test})

    last, after = suspect.last, suspect.after_last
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


def score_cleared(plays: Plays, score: Suspect) -> Rule | None:
    """For a game that starts again by itself."""
    falls = [v[1:][np.diff(v) < 0] for v in plays.series(score.place)]
    landings = np.concatenate(falls)
    if len(landings) < 2 or (landings > score.start).any() or not score.place.type.is_named:
        return None
    return first_fall("score", score.entry)
