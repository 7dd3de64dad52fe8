"""From power-on, through titles and menus, to where input moves the player."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice

import numpy as np

from retro_dqn.archive.screens import Scenes, screen_key
from retro_dqn.experiments import screens
from retro_dqn.experiments.control import Control, Movement, axis_of, direction_axes, movement
from retro_dqn.experiments.inputs import action_buttons, confirming_buttons, pressing
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.experiments.tracer import Tracer
from retro_dqn.integration.consoles import ATARI

# A round is a press and a wait, in which a menu answers or a level loads.
_PRESS_FRAMES, _WAIT_FRAMES = 8, 64
_MOST_ROUNDS, _ROUNDS_OF_NOTHING_NEW = 100, 24  # two minutes of story, or half of one of menus
# What moves may be a menu's cursor, so look on for this many rounds if it glides, or if it steps.
_ROUNDS_PAST_A_MENU, _ROUNDS_PAST_STEPS = 8, 14
_SETTLING_FRAMES = 12  # from the first response to the start
_QUICK_GAME_FRAMES = 100  # a game that is lost within these must start sooner
_MENU_ITEMS = 4  # the item that starts a game is among the first
_LEAST_BYTES_CHANGED = 8  # fewer only hold the buttons themselves
_WAIT = "NOOP"
_IN_STEPS = "input moves something only in steps, as in a menu"


@dataclass(frozen=True)
class _Point:
    presses: tuple[str, ...]
    snapshot: bytes
    screen: np.ndarray
    ram: np.ndarray
    # The snapshot before the last press, and the frames that were waited after it.
    earlier: bytes
    waited: int


@dataclass(frozen=True)
class Start:
    """`warning` is empty where holding a direction moves the player."""

    script: str
    warning: str = ""
    is_blank: bool = False


def _press(tracer: Tracer, point: _Point | None, button: str) -> _Point:
    if point:
        tracer.restore(point.snapshot)
    else:
        tracer.begin()
    return _last_press(tracer, (*(point.presses if point else ()), button), _WAIT_FRAMES)


def _last_press(tracer: Tracer, presses: tuple[str, ...], wait: int) -> _Point:
    earlier = tracer.snapshot()
    tracer.play(pressing(tracer.console, presses[-1], _PRESS_FRAMES))
    tracer.play(tracer.idle(wait))
    return _Point(presses, tracer.snapshot(), tracer.screen(), tracer.ram(), earlier, wait)


def _with_wait(tracer: Tracer, point: _Point, wait: int) -> _Point:
    tracer.restore(point.earlier)
    return _last_press(tracer, point.presses, wait)


def _in_good_time(tracer: Tracer, point: _Point, control: Control) -> _Point:
    """The wait after the last press may end while a level loads, or after a quick game is lost."""
    for wait in range(point.waited, point.waited + _WAIT_FRAMES, _PRESS_FRAMES):
        later = _with_wait(tracer, point, wait)
        if not screens.is_blank(later.screen) and control.responds(tracer, later.snapshot):
            if wait > point.waited:
                return _with_wait(tracer, point, wait + _SETTLING_FRAMES)
            break
    tracer.restore(point.snapshot)
    tracer.play(tracer.idle(_QUICK_GAME_FRAMES))
    if not control.responds(tracer):
        for wait in range(0, point.waited - _SETTLING_FRAMES, _PRESS_FRAMES):
            if control.responds(tracer, _with_wait(tracer, point, wait).snapshot):
                return _with_wait(tracer, point, wait + _SETTLING_FRAMES)
    return point


def _script(point: _Point) -> str:
    """The first frame is the one that `Tracer.begin` runs."""
    items = list[str]()
    waits = [_WAIT_FRAMES] * (len(point.presses) - 1) + [point.waited]
    for (button, wait), same in groupby(zip(point.presses, waits, strict=True)):
        count = len(list(same))
        if button == _WAIT:
            items.append(f"wait {count * (_PRESS_FRAMES + wait) + (not items)}")
        else:
            once = f"{button} {_PRESS_FRAMES}, wait {wait}"
            items.append(once if count == 1 else f"({once})*{count}")
    return ", ".join(items)


class _Menus:
    """Presses what changes something, and where it has been before, something else."""

    def __init__(self, pool: TracerPool) -> None:
        self._pool = pool
        self._buttons = confirming_buttons(pool.console)
        self._moves = tuple(b for b in ("DOWN", "SELECT", "RIGHT") if b in pool.console.buttons)
        self._scenes, self._tried = Scenes(), defaultdict[int, Counter[str]](Counter)

    def _by_another_item(self, point: _Point) -> _Point | None:
        """Go down a menu, and confirm each item, until one leads somewhere new."""
        for move in self._moves:
            item = point
            for _ in range(_MENU_ITEMS):
                stayed, item = self._pool.map(_press, [(item, _WAIT), (item, move)])
                if not screens.changed_share(stayed.screen, item.screen):
                    break
                waited, *pressed = self.outcomes(item)
                for other in pressed:
                    has_led_on = screens.changed_share(other.screen, waited.screen)
                    if has_led_on and self._scenes.find(other.screen) is None:
                        return other
        return None

    def outcomes(self, point: _Point, more: tuple[str, ...] = ()) -> list[_Point]:
        """Of waiting, and then of each button."""
        return self._pool.map(_press, [(point, b) for b in (_WAIT, *self._buttons, *more)])

    def walk(self, point: _Point) -> Iterator[_Point]:
        while True:
            yield point
            tried, recent = self._tried[self._scenes.number(point.screen)], point.presses[-4:]
            is_stuck = tried.total() >= 2 * len(self._buttons)
            if tried.total() == 2 * len(self._buttons) and (other := self._by_another_item(point)):
                tried[_WAIT] += 1
                point = other
                continue
            waited, *pressed = self.outcomes(point, self._moves * is_stuck)
            drawn = [p for p in pressed if screens.changed_share(p.screen, waited.screen)]
            felt = [p for p in pressed if (p.ram != waited.ram).sum() >= _LEAST_BYTES_CHANGED]
            # A countdown goes on only if it is not paused.
            options = [*(drawn or felt), waited] if tried.total() else drawn or felt or [waited]
            point = min(
                options, key=lambda p: tried[p.presses[-1]] + recent.count(p.presses[-1]) / 2
            )
            tried[point.presses[-1]] += 1


def _moves(pool: TracerPool, point: _Point) -> list[Movement]:
    axes = direction_axes(pool.console)
    return [*filter(None, pool.map(movement, [(point.snapshot, axis) for axis in axes]))]


def _gliding(moves: list[Movement]) -> frozenset[int]:
    return frozenset().union(*(move.positions for move in moves if move.glides))


def _past_a_menu(
    pool: TracerPool, menus: _Menus, point: _Point, positions: frozenset[int]
) -> _Point:
    """A menu can slide too. A button then leads to another scene, where something else moves."""
    waited, *pressed = menus.outcomes(point)
    for other in pressed:
        if screens.changed_share(other.screen, waited.screen) > screens.NEW_SCENE_SHARE:
            for later in islice(menus.walk(other), _ROUNDS_PAST_A_MENU):
                if moved := _gliding(_moves(pool, later)):
                    return later if moved.isdisjoint(positions) else point
            break
    return point


def _by_steps_or_buttons(pool: TracerPool, path: list[_Point]) -> Start:
    """For puzzles, and for games of one button."""
    buttons = [axis_of(pool.console, _WAIT, b) for b in action_buttons(pool.console)[:3]]
    directions = direction_axes(pool.console)
    pressed = [point for point in path if {*point.presses} != {_WAIT}][:_ROUNDS_PAST_STEPS]
    by_steps = None
    for point in pressed:
        soon = pool.call(_with_wait, point, 2 * _SETTLING_FRAMES)
        moves = pool.map(movement, [(soon.snapshot, axis, True) for axis in buttons])
        if any(
            move and move.glides and move.screen_share < screens.NEW_SCENE_SHARE for move in moves
        ):
            return Start(_script(soon), "a button moves something, and no held direction does")
        across, down = pool.map(movement, [(point.snapshot, axis, True) for axis in directions])
        if across and down:
            return Start(_script(point), _IN_STEPS)
        by_steps = by_steps or (point if across else None)
    if by_steps:
        return Start(_script(by_steps), _IN_STEPS)
    if all(screens.is_blank(point.screen) for point in path):
        return Start(_script(path[0]), "the screen stayed blank", is_blank=True)
    return Start(_script(path[-1]), "nothing that was pressed led to play")


def find_start(pool: TracerPool) -> Start:
    menus, path = _Menus(pool), list[_Point]()
    point = pool.call(_press, None, _WAIT)
    if pool.console.name == ATARI:  # some respond to the joystick before a game has begun
        point = pool.call(_press, point, "RESET")
    stepping, first_seen = list[int](), dict[int, int]()
    for point in islice(menus.walk(point), _MOST_ROUNDS):  # noqa: B020
        moves = _moves(pool, point)
        if positions := _gliding(moves):
            point = _past_a_menu(pool, menus, point, positions)
            control = Control(direction_axes(pool.console), sorted(_gliding(_moves(pool, point))))
            return Start(_script(pool.call(_in_good_time, point, control)))
        stepping += [len(path)] * bool(moves)
        path.append(point)
        first_seen.setdefault(screen_key(point.screen), len(path))
        is_stuck = len(path) > max(first_seen.values()) + _ROUNDS_OF_NOTHING_NEW
        if is_stuck or (stepping and stepping[-1] >= stepping[0] + _ROUNDS_PAST_STEPS):
            break
    if stepping:
        return Start(_script(path[stepping[0]]), _IN_STEPS)
    return _by_steps_or_buttons(pool, path)
