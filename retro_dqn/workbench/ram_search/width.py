"""Find a variable's true type by making its next change carry from byte to byte.

A small number reads the same as one byte or four, binary or BCD. Only the right type still
changes by the same amount after we have written a value at the edge of its lower digits.
"""

from dataclasses import dataclass, replace

import numpy as np

from retro_dqn.workbench.ram_search.numbers import INVALID, NUMBER_TYPES, NumberType, Place
from retro_dqn.workbench.ram_search.tracer import RamTrace, RamTracer


@dataclass(frozen=True)
class Change:
    """The moment just before a variable moves, and the inputs from there on."""

    snapshot: bytes
    inputs: np.ndarray

    @staticmethod
    def at(tracer: RamTracer, trace: RamTrace, sample: int) -> "Change":
        return Change(tracer.snapshot_at(trace, sample), trace.inputs[sample:])


def _edge(type_: NumberType, step: int) -> int:
    """A value from which this step carries into the type's highest digits."""
    boundary = type_.base ** (type_.width - 1)
    if type_.width == 1:
        boundary = 16 if type_.format == "u" else 10
    return boundary - 1 if step > 0 else boundary * (-step // boundary + 1)


def _carries(tracer: RamTracer, change: Change, place: Place, step: int) -> bool:
    """Tried at the edge and a digit away from it, since BCD can mimic binary at either one."""
    edge, digit = _edge(place.type, step), 15 if place.type.format == "u" else 9
    for value in (edge, edge - digit if step > 0 else edge + digit):
        if max(value, value + step) >= place.type.base**place.type.width:
            return False
        tracer.restore(change.snapshot)
        tracer.write(place, value)
        tracer.play(change.inputs[:1])
        if tracer.read(place) != value + step:
            return False
    return True


def true_place(tracer: RamTracer, change: Change, place: Place) -> Place | None:
    """The widest reading that carries, or None where the game overwrites what we write."""
    readings = [place.retyped(type_) for type_ in NUMBER_TYPES]
    tracer.restore(change.snapshot)
    before = [tracer.read(reading) for reading in readings]
    tracer.play(change.inputs[:1])
    steps = {
        reading: after - value
        for reading, value in zip(readings, before, strict=True)
        if INVALID not in (value, after := tracer.read(reading)) and after != value
    }
    # A reading whose higher bytes move by themselves spans two variables.
    # Binary digits can pass for BCD, which understates the step.
    as_binary = place.retyped(replace(place.type, format="u"))
    own_step = max(steps.get(place, 0), steps.get(as_binary, 0), key=abs)
    steps = {r: step for r, step in steps.items() if own_step and 0 < step / own_step <= 2}
    best = None
    failed: set[tuple[str, bool]] = set()
    for reading, step in steps.items():
        type_ = reading.type
        # Wider than a type that failed would only scribble over its neighbours.
        if (type_.format, type_.big_endian) in failed:
            continue
        if not _carries(tracer, change, reading, step):
            if type_.width > 1:
                failed.add((type_.format, type_.big_endian))
        elif best is None or type_.width > best.type.width:
            best = reading
    return best
