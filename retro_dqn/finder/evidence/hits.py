"""One recorded hit, taken again and again from different values."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from retro_dqn.experiments.inputs import FRAMES_PER_SAMPLE
from retro_dqn.experiments.numbers import Place
from retro_dqn.experiments.tracer import Moment, Tracer
from retro_dqn.finder.evidence.width import CHANGE_FRAMES


@dataclass(frozen=True)
class Aftermath:
    values: Sequence[int]  # on each frame, from the one before the hit on
    film: Sequence[np.ndarray]  # small screens, from each frame of the hit and each later sample
    # At each look.
    ram: Sequence[np.ndarray]
    screens: Sequence[np.ndarray]
    snapshots: Sequence[bytes]


class Hit:
    def __init__(self, tracer: Tracer, moment: Moment, place: Place) -> None:
        self._tracer, self.place = tracer, place
        self.snapshot, self.inputs = tracer.seek(moment), moment.inputs[:CHANGE_FRAMES]
        self._held = {other: v for other, v in moment.held.items() if other != place}

    def _begin(self, value: int | None) -> int:
        self._tracer.held = self._held
        self._tracer.restore(self.snapshot, None if value is None else {self.place: value})
        return self._tracer.read(self.place)

    def take(self, value: int | None = None) -> list[int]:
        """The values on each frame, from the one before the hit on."""
        tracer = self._tracer
        return [self._begin(value), *(tracer.read(self.place) for _ in tracer.frames(self.inputs))]

    def aftermath(self, value: int, looks: Sequence[int], is_kept: bool = False) -> Aftermath:
        """`looks` are frames after the hit, with nothing pressed. `is_kept` undoes later hits."""
        tracer, read = self._tracer, partial(self._tracer.read, self.place)
        values, film, seen = [self._begin(value)], [], []
        for _ in tracer.frames(self.inputs):
            values.append(read())
            film.append(tracer.small_screen())
        if is_kept:
            tracer.held = {**self._held, self.place: values[-1]}
        for frame in tracer.frames(tracer.idle(looks[-1])):
            values.append(read())
            if frame % FRAMES_PER_SAMPLE == 0:
                film.append(tracer.small_screen())
            if frame in looks:
                seen.append((tracer.ram(), tracer.screen(), tracer.snapshot()))
        return Aftermath(values, film, *zip(*seen, strict=True))

    def safe_values(self) -> Sequence[int]:
        """Two that the game keeps, or none. Higher ones where it can, but most games cap health."""
        before, *_, after = self.take()
        step = before - after
        for safe in ((before + step, before + 2 * step), (before, before - max(after // 4, 1))):
            is_possible = 0 < step < min(safe) and max(safe) < self.place.type.capacity
            if is_possible and all(self.take(value)[-1] == value - step for value in safe):
                return safe
        return ()
