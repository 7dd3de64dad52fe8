"""Find the level's number: it rose by 1 between two stages, and it picks what comes next."""

from typing import NamedTuple

import numpy as np

from retro_dqn.experiments import screens
from retro_dqn.experiments.numbers import BYTE, Place
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.experiments.tracer import Tracer
from retro_dqn.stages import routes
from retro_dqn.stages.cells import StageCell

_MOST_WRITTEN = 12
_NEIGHBOURS = 17  # bytes; where many of them have changed, they hold a map
_STRETCH_FRAMES = 64  # of a route, between two snapshots; and after its end, for a slow load
_OTHER_LEVEL_SHARE = 0.03  # of the pixels. A count of deaths changes only its digits


class _Rise(NamedTuple):
    """A snapshot from shortly before a byte changed, and the inputs from there on."""

    place: Place
    snapshot: bytes
    inputs: np.ndarray


def ram_of(tracer: Tracer, packed: bytes) -> np.ndarray:
    tracer.restore_packed(packed)
    return tracer.ram()


def likely_offsets(before: np.ndarray, after: np.ndarray, is_steady: np.ndarray) -> np.ndarray:
    """Of the steady bytes that rose by 1, those with the fewest changed neighbours."""
    crowds = np.convolve((after != before) & is_steady, np.ones(_NEIGHBOURS), "same")
    offsets = np.flatnonzero((after - before == 1) & is_steady)
    return offsets[np.lexsort((before[offsets], crowds[offsets]))][:_MOST_WRITTEN]


def _rises(
    tracer: Tracer, start: bytes, inputs: np.ndarray, places: list[Place]
) -> tuple[list[_Rise], np.ndarray]:
    """And the screen at the end."""
    tracer.restore_packed(start)
    firsts, rises = {place: tracer.read(place) for place in places}, dict[Place, _Rise]()
    for frame in range(0, len(inputs), _STRETCH_FRAMES):
        snapshot = tracer.snapshot()
        tracer.play(inputs[frame : frame + _STRETCH_FRAMES])
        for place in places:
            if place not in rises and tracer.read(place) != firsts[place]:
                rises[place] = _Rise(place, snapshot, inputs[frame:])
    return [*rises.values()], tracer.screen()


def _try(tracer: Tracer, rise: _Rise, true_screen: np.ndarray) -> tuple[float, Place] | None:
    """How much of the screen changes when a level is skipped."""
    tracer.restore(rise.snapshot)
    value = tracer.read(rise.place)
    tracer.write({rise.place: (value + 1) % 256})
    tracer.play(rise.inputs)
    share = screens.changed_share(true_screen, tracer.screen())
    has_skipped = tracer.read(rise.place) == value + 2
    return (share, rise.place) if has_skipped and share > _OTHER_LEVEL_SHARE else None


def find_level_number(
    pool: TracerPool, start: StageCell, arrival: StageCell, offsets: np.ndarray
) -> tuple[Place | None, int]:
    """Among these offsets in RAM. It also gives the frames that it took."""
    if not len(offsets):
        return None, 0
    places = [Place(int(address), BYTE) for address in pool.addresses[offsets]]
    inputs = routes.unpack(arrival.route, len(pool.console.buttons))[start.steps :]
    inputs = np.pad(inputs, ((0, _STRETCH_FRAMES), (0, 0)))
    rises, screen = pool.call(_rises, start.snapshot, inputs, places)
    found = pool.surviving(_try, [(rise, screen) for rise in rises])
    frames = len(inputs) + sum(len(rise.inputs) for rise in rises)
    return max(found, key=lambda pair: pair[0])[1] if found else None, frames
