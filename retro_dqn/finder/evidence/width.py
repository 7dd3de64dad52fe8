"""Find a variable's true type by making its next change carry from byte to byte.

A small number reads the same as one byte or four, binary or BCD. Only the right type still
changes by the same amount after we have written a value at the edge of its lower digits.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from retro_dqn.experiments.numbers import INVALID, NUMBER_TYPES, NumberType, Place
from retro_dqn.experiments.tracer import Tracer

CHANGE_FRAMES = 8  # from a moment of recorded play, within which its change comes


def _edge(type_: NumberType, step: int) -> int:
    """A value from which this step carries into the type's highest digits."""
    boundary = type_.base ** (type_.width - 1)
    if type_.width == 1:
        boundary = 16 if type_.format == "u" else 10
    return boundary - 1 if step > 0 else boundary * (-step // boundary + 1)


def _carries(tracer: Tracer, snapshot: bytes, inputs: np.ndarray, place: Place, step: int) -> bool:
    """Tried at the edge and a digit away from it, since BCD can mimic binary at either one."""
    edge, digit = _edge(place.type, step), 15 if place.type.format == "u" else 9
    for value in (edge, edge - digit if step > 0 else edge + digit):
        if max(value, value + step) >= place.type.capacity:
            return False
        if tracer.value_after(snapshot, inputs, place, value) != value + step:
            return False
    return True


def true_place(
    tracer: Tracer,
    snapshot: bytes,
    inputs: np.ndarray,
    place: Place,
    types: Sequence[NumberType] = NUMBER_TYPES,
) -> Place | None:
    """The widest reading that carries, or None where the game overwrites what we write.

    The variable moves during `inputs`, which follow the snapshot.
    """
    readings = [place.retyped(type_) for type_ in types]
    tracer.restore(snapshot)
    before = [tracer.read(reading) for reading in readings]
    tracer.play(inputs)
    steps = {
        reading: after - value
        for reading, value in zip(readings, before, strict=True)
        if INVALID not in (value, after := tracer.read(reading)) and after != value
    }
    # Binary digits can pass for BCD, which understates the step.
    as_binary = place.retyped(replace(place.type, format="u", zero=0))
    own_step = max(steps.get(place, 0), steps.get(as_binary, 0), key=abs)
    own_step = steps[place] if own_step * steps.get(place, 0) < 0 else own_step
    # A health whose higher bytes fall by themselves spans two variables. A score may add to each.
    most = 2 if own_step < 0 else np.inf
    steps = {r: step for r, step in steps.items() if own_step and 0 < step / own_step <= most}
    best = None
    failed: set[NumberType] = set()
    for reading, step in steps.items():
        type_ = reading.type
        # Wider than a type that failed would only scribble over its neighbours.
        if (family := replace(type_, width=0)) in failed:
            continue
        if not _carries(tracer, snapshot, inputs, reading, step):
            if type_.width > 1:
                failed.add(family)
        elif best is None or type_.width > best.type.width:
            best = reading
    return best
