"""Automatic play, and what it did to RAM."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from retro_dqn.experiments.inputs import FRAMES_PER_SAMPLE, active_inputs, pressing, random_inputs
from retro_dqn.experiments.numbers import INVALID, Place
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.experiments.trace import RamTrace, record
from retro_dqn.experiments.tracer import Moment, Writes

RANDOM_PLAYS = 10


@dataclass(frozen=True)
class Plays:
    """The first trace is idle, and the first `peaceful` of them press no button but directions."""

    traces: Sequence[RamTrace]
    peaceful: int
    addresses: np.ndarray
    hinted: Sequence[int] = ()  # addresses to look at before all others

    def series(self, place: Place) -> list[np.ndarray]:
        offsets = place.offsets_in(self.addresses)
        if offsets is None:
            return [np.full(trace.length, INVALID) for trace in self.traces]
        first = np.array([0])
        return [place.type.decode(trace.columns(offsets), first)[:, 0] for trace in self.traces]

    def with_more(self, pool: TracerPool, inputs: Sequence[np.ndarray], held: Writes) -> "Plays":
        """Any inputs will do, such as those of a search."""
        traces = pool.map(record, [(each, held) for each in inputs])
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


def record_plays(pool: TracerPool, buttons: Sequence[str], frames: int) -> Plays:
    console, frames = pool.console, frames - frames % FRAMES_PER_SAMPLE
    peaceful = [pressing(console, "NOOP", frames)]
    peaceful += [random_inputs(console, frames, 0, [], side) for side in ("RIGHT", "LEFT")]
    seeds = range(RANDOM_PLAYS - len(peaceful))
    active = [active_inputs(console, frames, seed, buttons) for seed in seeds]
    return Plays([], len(peaceful), pool.addresses).with_more(pool, peaceful + active, {})
