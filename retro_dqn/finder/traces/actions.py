"""The actions of a bare ROM, and how it shows that it responds to them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from retro_dqn.experiments.actions import find_actions
from retro_dqn.experiments.control import (
    Axis,
    Control,
    Movement,
    axis_of,
    direction_axes,
    movement,
    usual_positions,
)
from retro_dqn.experiments.effects import Effects, needed_buttons
from retro_dqn.experiments.inputs import (
    DIRECTIONS,
    FRAMES_PER_SAMPLE,
    action_buttons,
    random_inputs,
)
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.experiments.trace import SAMPLES_PER_SNAPSHOT, RamTrace
from retro_dqn.experiments.tracer import Tracer

# Samples of random play, and its direction. A wall may hide an action at any one moment.
_MOMENTS = ((0, None), (12, "RIGHT"), (24, "LEFT"), (40, "UP"), (64, "RIGHT"))
_MOST_BUTTONS = 4  # that random play presses
_MOST_ACTIONS = 14  # the proof holds each of them, and searches with all

# Each axis, and its movement at each moment.
_Movements = Sequence[tuple[Axis, Sequence[Movement]]]


@dataclass(frozen=True)
class Pad:
    """Where nothing was seen to work, it has every button."""

    actions: Sequence[str]
    buttons: Sequence[str]
    control: Control
    unused: Sequence[str] = ()  # did nothing at the start
    moved: Sequence[int] = ()  # offsets in RAM that a direction or a jump moves steadily


def _moment(tracer: Tracer, samples: int, towards: str | None) -> bytes:
    tracer.begin()
    buttons = action_buttons(tracer.console)[:1] * (samples > 30)  # a ball may need a serve
    frames = samples * FRAMES_PER_SAMPLE
    tracer.play(random_inputs(tracer.console, frames, samples, buttons, towards))
    tracer.play(tracer.idle(24 * bool(samples)))  # to land, or to end a swing
    return tracer.snapshot()


def _by_positions(tried: _Movements, counts: Callable[[Movement], object] = bool) -> Control:
    moving = [(axis, moves) for axis, its in tried if (moves := [*filter(counts, its)])]
    positions = sorted(set().union(*(usual_positions(moves) for _, moves in moving)))
    return Control([axis for axis, _ in moving], positions, any(any(m) for _, m in tried))


def find_control(pool: TracerPool, snapshots: Sequence[bytes] = ()) -> Control:
    snapshots = snapshots or pool.map(_moment, _MOMENTS)

    def measure(axes: Sequence[Axis], tapped: bool = False) -> _Movements:
        return [(axis, pool.map(movement, [(s, axis, tapped) for s in snapshots])) for axis in axes]

    tried = measure(direction_axes(pool.console))
    if (control := _by_positions(tried)).axes:
        return control
    # A game that moves in steps has only its screen to go by: look an odd number of frames apart.
    if axes := [axis for axis, moves in tried if any(move.screen_share for move in moves)]:
        return Control(axes, looks=(12, 13))
    for button in action_buttons(pool.console):  # a game of one button
        if (control := _by_positions(measure([axis_of(pool.console, "NOOP", button)], True))).axes:
            return control
    return _by_positions(tried, lambda move: move.positions)


def find_pad(pool: TracerPool) -> Pad:
    snapshots, everything = pool.map(_moment, _MOMENTS), action_buttons(pool.console)
    control = find_control(pool, snapshots)
    found = find_actions(Effects(pool, snapshots), [*DIRECTIONS, *everything])
    buttons = found.buttons[:_MOST_BUTTONS]
    # A wall or a floor may have stopped one way of an axis that works.
    ways = [d for axis in control.axes for d in axis if d in DIRECTIONS and control.is_visible]
    if not (buttons or ways or found.singles):
        return Pad(["NOOP", *DIRECTIONS, *(f"tap {b}" for b in everything)], everything, control)

    # A button may wait for an item or a serve, which these moments did not have.
    unseen = [] if buttons else [f"tap {everything[0]}"]
    actions = [*dict.fromkeys(["NOOP", *ways, *found.singles, *unseen, *found.combinations])]
    unused = [button for button in found.unused if buttons and button not in DIRECTIONS]
    moved = set(control.positions)
    for axis in (axis_of(pool.console, "NOOP", button) for button in buttons[:2]):
        if moves := [*filter(None, pool.map(movement, [(s, axis) for s in snapshots]))]:
            moved |= usual_positions(moves)
    return Pad(actions[:_MOST_ACTIONS], buttons or everything, control, unused, sorted(moved))


def needed_in(tracer: Tracer, trace: RamTrace, buttons: Sequence[str]) -> set[str]:
    """Those without which some stretch of this play goes otherwise."""
    needed = set[str]()
    for sample in range(0, trace.length - 1, SAMPLES_PER_SNAPSHOT):
        if left := [button for button in buttons if button not in needed]:
            moment = trace.moment(sample)
            inputs = moment.inputs[: SAMPLES_PER_SNAPSHOT * FRAMES_PER_SAMPLE]
            needed |= needed_buttons(tracer, tracer.seek(moment), inputs, left)
    return needed


def with_later_buttons(pool: TracerPool, pad: Pad, traces: Sequence[RamTrace]) -> Pad:
    """Some do nothing until a ladder, a door or an item is reached."""
    missing = [*(way for way in DIRECTIONS if way not in pad.actions), *pad.unused]
    needed = set[str]().union(*pool.map(needed_in, [(trace, missing) for trace in traces]))
    more = [b if b in DIRECTIONS else f"tap {b}" for b in missing if b in needed]
    # They take the place of the last pairs, and never of a single button.
    singles, pairs = ([a for a in pad.actions if ("+" in a) == is_pair] for is_pair in (0, 1))
    actions = [*singles, *more, *pairs[: max(_MOST_ACTIONS - len(singles) - len(more), 0)]]
    return replace(
        pad, actions=actions, buttons=[*pad.buttons, *(b for b in pad.unused if b in needed)]
    )
