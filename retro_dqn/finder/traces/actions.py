"""Which buttons do something, and whether by tap, hold or turbo."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from retro_dqn.experiments.control import (
    Axis,
    Control,
    Movement,
    axis_of,
    direction_axes,
    movement,
    usual_positions,
)
from retro_dqn.experiments.inputs import (
    DIRECTIONS,
    FRAMES_PER_SAMPLE,
    action_buttons,
    pressing,
    random_inputs,
)
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.experiments.trace import SAMPLES_PER_SNAPSHOT, RamTrace
from retro_dqn.experiments.tracer import Tracer

# Samples of random play, and its direction. A wall may hide an action at any one moment.
_MOMENTS = ((0, None), (12, "RIGHT"), (24, "LEFT"), (40, "UP"), (64, "RIGHT"))
_LOOKS = range(1, 41, 3)  # frames; an odd stride sees sprites that flicker
_MOST_BUTTONS, _MOST_ACTIONS = 4, 14  # more would slow learning
_ONCE = "once "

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


def _effect(tracer: Tracer, snapshots: Sequence[bytes], action: str) -> tuple[int, ...]:
    """Checksums of the screens that follow each snapshot."""
    inputs = pressing(tracer.console, action.removeprefix(_ONCE), _LOOKS[-1])
    if action.startswith(_ONCE):
        inputs[FRAMES_PER_SAMPLE:] = 0
    films = (tracer.run(snapshot, inputs, tracer.screen, _LOOKS) for snapshot in snapshots)
    return tuple(zlib.crc32(screen.tobytes()) for film in films for screen in film)


class _Effects(dict[str, tuple[int, ...]]):
    def __init__(self, pool: TracerPool, snapshots: Sequence[bytes]) -> None:
        self._pool, self._snapshots = pool, snapshots

    def measure(self, actions: Sequence[str]) -> None:
        results = self._pool.map(_effect, [(self._snapshots, action) for action in actions])
        self.update(zip(actions, results, strict=True))

    def manner(self, button: str) -> str:
        """A button is held only where holding does more than one press."""
        self.measure([f"{way}{button}" for way in (_ONCE, "tap ", "turbo ")])
        held, once = self[button], self[_ONCE + button]
        if held != once or held == self["NOOP"]:
            return button
        misses_taps = self[f"tap {button}"] in (once, self["NOOP"])
        is_turbo = misses_taps and self[f"turbo {button}"] != self[f"tap {button}"]
        return f"turbo {button}" if is_turbo else f"tap {button}"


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
    control, effects = find_control(pool, snapshots), _Effects(pool, snapshots)
    effects.measure(["NOOP", *DIRECTIONS, *everything, *(f"RIGHT+{b}" for b in everything)])

    distinct = {(effects["NOOP"], effects["RIGHT"]): ""}
    for button in everything:  # one may work only with a direction, and two may do the same
        distinct.setdefault((effects[button], effects[f"RIGHT+{button}"]), button)
    buttons = list(distinct.values())[1 : _MOST_BUTTONS + 1]
    # A wall or a floor may have stopped one way of an axis that works.
    directions = [
        d for axis in control.axes for d in axis if d in DIRECTIONS and control.is_visible
    ]
    directions += [d for d in DIRECTIONS if d not in directions and effects[d] != effects["NOOP"]]
    if not buttons and not directions:
        return Pad(["NOOP", *DIRECTIONS, *(f"tap {b}" for b in everything)], everything, control)

    presses = [effects.manner(button) for button in buttons]
    combos = [(way, press) for way in directions for press in presses[:2]]
    effects.measure([f"{way}+{press}" for way, press in combos])
    useful = [
        f"{way}+{press}"
        for way, press in combos
        if effects[f"{way}+{press}"] not in (effects[way], effects[press])
    ]
    # A button may wait for an item or a serve, which these moments did not have.
    unseen = [] if buttons else [f"tap {everything[0]}"]
    actions = ["NOOP", *directions, *presses, *unseen, *useful][:_MOST_ACTIONS]
    idle = effects["NOOP"], effects["RIGHT"]
    unused = [b for b in everything if buttons and (effects[b], effects[f"RIGHT+{b}"]) == idle]
    moved = set(control.positions)
    for axis in (axis_of(pool.console, "NOOP", button) for button in buttons[:2]):
        if moves := [*filter(None, pool.map(movement, [(s, axis) for s in snapshots]))]:
            moved |= usual_positions(moves)
    return Pad(actions, buttons or everything, control, unused, sorted(moved))


def _needed(tracer: Tracer, trace: RamTrace, buttons: Sequence[str]) -> set[str]:
    """Those without which some stretch of this play ends otherwise."""

    def screen_without(sample: int, dropped: Sequence[str]) -> bytes:
        moment = trace.moment(sample)
        inputs = moment.inputs[: SAMPLES_PER_SNAPSHOT * FRAMES_PER_SAMPLE].copy()
        inputs[:, [*map(tracer.console.buttons.index, dropped)]] = 0
        return tracer.run(tracer.seek(moment), inputs, tracer.screen)[0].tobytes()

    left = [*buttons]
    for sample in range(0, trace.length - 1, SAMPLES_PER_SNAPSHOT):
        if left and (true := screen_without(sample, [])) != screen_without(sample, left):
            left = [button for button in left if screen_without(sample, [button]) == true]
    return {*buttons} - {*left}


def with_later_buttons(pool: TracerPool, pad: Pad, traces: Sequence[RamTrace]) -> Pad:
    """Some do nothing until a ladder, a door or an item is reached."""
    missing = [*(way for way in DIRECTIONS if way not in pad.actions), *pad.unused]
    needed = set[str]().union(*pool.map(_needed, [(trace, missing) for trace in traces]))
    more = [b if b in DIRECTIONS else f"tap {b}" for b in missing if b in needed]
    # They take the place of the last pairs, and never of a single button.
    singles, pairs = ([a for a in pad.actions if ("+" in a) == is_pair] for is_pair in (0, 1))
    actions = [*singles, *more, *pairs[: max(_MOST_ACTIONS - len(singles) - len(more), 0)]]
    return replace(
        pad, actions=actions, buttons=[*pad.buttons, *(b for b in pad.unused if b in needed)]
    )
