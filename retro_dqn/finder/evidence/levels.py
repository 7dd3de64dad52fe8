"""Find a level's end: play pauses as a number rises by 1, and that number picks what comes next."""

from itertools import pairwise
from typing import Any

import numpy as np

from retro_dqn.experiments import screens
from retro_dqn.experiments.control import Control
from retro_dqn.experiments.inputs import repeated
from retro_dqn.experiments.numbers import BYTE, Place
from retro_dqn.experiments.plays import Plays
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.experiments.tracer import Moment, Tracer
from retro_dqn.finder.rules import Rule

_WRITTEN, _LOOKS = 12, range(8, 608, 50)


def next_level(entry: dict[str, Any]) -> Rule:
    return Rule({"level": entry}, {"level": {"measurement": "delta", "op": "positive"}})


def _try(
    tracer: Tracer, moment: Moment, place: Place, control: Control
) -> tuple[float, Place] | None:
    """How much of the screen changes when a level is skipped."""
    snapshot, inputs = tracer.seek(moment), repeated(moment.inputs, _LOOKS[-1])
    before, responses = tracer.read(place), [control.responds(tracer)]
    responses += control.responses(tracer, inputs, _LOOKS)
    is_a_pause = any(not (a or b) for a, b in pairwise(responses[:4]))
    if not (is_a_pause and any(responses[3:])):
        return None
    true, skipped = (
        tracer.run(
            snapshot, inputs, lambda: (tracer.read(place), tracer.screen()), _LOOKS, {place: n}
        )
        for n in (before, before + 1)
    )
    share = max(screens.changed_share(a, b) for (_, a), (_, b) in zip(true, skipped, strict=True))
    return (share, place) if skipped[0][0] == before + 2 and share > 0.1 else None


def level_end(pool: TracerPool, plays: Plays, control: Control) -> Rule | None:
    """The last play is a search's, in which no life was lost."""
    last, start = plays.traces[-1], plays.traces[-1].start
    changes = last.count()
    only_rises = (changes > 0) & (changes == last.count((last.steps == 1) & ~last.in_bulk))
    others = sum(trace.count(trace.steps > 0) for trace in plays.traces[:-1])
    offsets = np.flatnonzero(only_rises & (start < 100) & (others < len(plays.traces)))
    offsets = offsets[np.argsort((others + changes)[offsets], kind="stable")][:_WRITTEN]
    jobs = [
        (
            last.moment(int(last.samples[last.offsets == o][0]) - 1),
            Place(int(pool.addresses[o]), BYTE),
            control,
        )
        for o in offsets
    ]
    if not (found := pool.surviving(_try, jobs)):
        return None
    return next_level(max(found, key=lambda pair: pair[0])[1].entry)
