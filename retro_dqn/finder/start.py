"""From power-on, through titles and menus, to where the pad moves the player."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice

import numpy as np

from retro_dqn.finder import screens
from retro_dqn.finder.control import AXES, Control, Movement, Pair, movement
from retro_dqn.finder.plays import action_buttons, holding
from retro_dqn.finder.pool import TracerPool
from retro_dqn.finder.tracer import FRAMES_PER_SAMPLE, Tracer
from retro_dqn.integration.consoles import ATARI, Console
from retro_dqn.search.cells import coarse_screen

_PRESS_SAMPLES, _WAIT_SAMPLES, _SETTLING_SAMPLES, _QUICK_GAME_SAMPLES = 2, 16, 3, 25
_LOADING_SAMPLES = 16
_MOST_ROUNDS, _ROUNDS_PAST_A_MENU, _ROUNDS_PAST_STEPS, _MENU_ITEMS = 45, 8, 14, 4
_NEW_SCENE_SHARE, _SAME_SCENE_SHADES, _LEAST_BYTES_CHANGED = 0.25, 4, 8
_WAIT = ""
_IN_STEPS = "the pad moves something only in steps, as in a menu"


@dataclass(frozen=True)
class _Point:
    presses: tuple[str, ...]
    snapshot: bytes
    screen: np.ndarray
    memory: np.ndarray
    # The snapshot before the last press, and the samples that were waited after it.
    earlier: bytes
    waited: int


@dataclass(frozen=True)
class Start:
    """`doubt` is empty where holding a direction moves the player."""

    script: str
    doubt: str = ""
    is_blank: bool = False


def _press(tracer: Tracer, point: _Point | None, button: str) -> _Point:
    if point:
        tracer.restore(point.snapshot)
    else:
        tracer.begin()
    return _last_press(tracer, (*(point.presses if point else ()), button), _WAIT_SAMPLES)


def _last_press(tracer: Tracer, presses: tuple[str, ...], wait: int) -> _Point:
    earlier = tracer.snapshot()
    tracer.play(holding(tracer.console, [*filter(None, presses[-1:])], _PRESS_SAMPLES))
    tracer.play(holding(tracer.console, [], wait))
    return _Point(presses, tracer.snapshot(), tracer.screen(), tracer.memory(), earlier, wait)


def _with_wait(tracer: Tracer, point: _Point, wait: int) -> _Point:
    tracer.restore(point.earlier)
    return _last_press(tracer, point.presses, wait)


def _in_good_time(tracer: Tracer, point: _Point, control: Control) -> _Point:
    """The wait after the last press may end while a level loads, or after a quick game is lost."""
    for wait in range(point.waited, point.waited + _LOADING_SAMPLES, 2):
        later = _with_wait(tracer, point, wait)
        if not screens.is_blank(later.screen) and control.holds(tracer, later.snapshot):
            if wait > point.waited:
                return _with_wait(tracer, point, wait + _SETTLING_SAMPLES)
            break
    tracer.restore(point.snapshot)
    tracer.play(holding(tracer.console, [], _QUICK_GAME_SAMPLES))
    if not control.holds(tracer, tracer.snapshot()):
        for wait in range(0, point.waited - _SETTLING_SAMPLES, 2):
            if control.holds(tracer, _with_wait(tracer, point, wait).snapshot):
                return _with_wait(tracer, point, wait + _SETTLING_SAMPLES)
    return point


def _script(point: _Point) -> str:
    """The first frame is the one that `Tracer.begin` runs."""
    press, items = FRAMES_PER_SAMPLE * _PRESS_SAMPLES, list[str]()
    waits = [_WAIT_SAMPLES] * (len(point.presses) - 1) + [point.waited]
    for (button, samples), same in groupby(zip(point.presses, waits, strict=True)):
        count, wait = len(list(same)), FRAMES_PER_SAMPLE * samples
        if button == _WAIT:
            items.append(f"wait {count * (press + wait) + (not items)}")
        else:
            once = f"{button} {press}, wait {wait}"
            items.append(once if count == 1 else f"({once})*{count}")
    return ", ".join(items)


def _confirming_buttons(console: Console) -> list[str]:
    starts = [button for button in ("START", "RUN", "RESET") if button in console.buttons]
    return starts + sorted(action_buttons(console), key=lambda button: button not in "ABC")[:3]


class _Menus:
    """Presses what changes something, and where it has been before, something else."""

    def __init__(self, pool: TracerPool) -> None:
        self._pool = pool
        self._buttons = _confirming_buttons(pool.console)
        self._moves = tuple(b for b in ("DOWN", "SELECT", "RIGHT") if b in pool.console.buttons)
        self._scenes: list[tuple[np.ndarray, Counter[str]]] = []

    def _known(self, screen: np.ndarray) -> Counter[str] | None:
        coarse = coarse_screen(screen).astype(int)
        for known, tried in self._scenes:
            if np.abs(known - coarse).mean() < _SAME_SCENE_SHADES:
                return tried
        return None

    def _tried_at(self, screen: np.ndarray) -> Counter[str]:
        if (tried := self._known(screen)) is None:
            self._scenes.append((coarse_screen(screen).astype(int), tried := Counter()))
        return tried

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
                    if has_led_on and self._known(other.screen) is None:
                        return other
        return None

    def outcomes(self, point: _Point, more: tuple[str, ...] = ()) -> list[_Point]:
        """Of waiting, and then of each button."""
        return self._pool.map(_press, [(point, b) for b in (_WAIT, *self._buttons, *more)])

    def walk(self, point: _Point) -> Iterator[_Point]:
        while True:
            yield point
            tried, recent = self._tried_at(point.screen), point.presses[-4:]
            is_stuck = tried.total() >= 2 * len(self._buttons)
            if tried.total() == 2 * len(self._buttons) and (other := self._by_another_item(point)):
                tried[_WAIT] += 1
                point = other
                continue
            waited, *pressed = self.outcomes(point, self._moves * is_stuck)
            shown = [p for p in pressed if screens.changed_share(p.screen, waited.screen)]
            felt = [p for p in pressed if (p.memory != waited.memory).sum() >= _LEAST_BYTES_CHANGED]
            # A countdown goes on only if it is not paused.
            options = [*(shown or felt), waited] if tried.total() else shown or felt or [waited]
            point = min(
                options, key=lambda p: tried[p.presses[-1]] + recent.count(p.presses[-1]) / 2
            )
            tried[point.presses[-1]] += 1


def _moves(pool: TracerPool, point: _Point) -> list[Movement]:
    return [*filter(None, pool.map(movement, [(point.snapshot, axis) for axis in AXES]))]


def _gliding(moves: list[Movement]) -> frozenset[int]:
    return frozenset().union(*(move.positions for move in moves if move.glides))


def _past_a_menu(
    pool: TracerPool, menus: _Menus, point: _Point, positions: frozenset[int]
) -> _Point:
    """A menu can slide too. A button then leads to another scene, where something else moves."""
    waited, *pressed = menus.outcomes(point)
    for other in pressed:
        if screens.changed_share(other.screen, waited.screen) > _NEW_SCENE_SHARE:
            for later in islice(menus.walk(other), _ROUNDS_PAST_A_MENU):
                if moved := _gliding(_moves(pool, later)):
                    return later if moved.isdisjoint(positions) else point
            break
    return point


def _by_steps_or_buttons(pool: TracerPool, way: list[_Point]) -> Start:
    """For puzzles, and for games of one button."""
    pairs: list[Pair] = [((), (button,)) for button in action_buttons(pool.console)[:3]]
    pressed = [point for point in way if any(point.presses)][:_ROUNDS_PAST_STEPS]
    by_steps = None
    for point in pressed:
        (soon,) = pool.map(_with_wait, [(point, 2 * _SETTLING_SAMPLES)])
        moves = pool.map(movement, [(soon.snapshot, pair, True) for pair in pairs])
        if any(move and move.glides and move.screen_share < _NEW_SCENE_SHARE for move in moves):
            return Start(_script(soon), "a button moves something, and no held direction does")
        across, down = pool.map(movement, [(point.snapshot, axis, True) for axis in AXES])
        if across and down:
            return Start(_script(point), _IN_STEPS)
        by_steps = by_steps or (point if across else None)
    if by_steps:
        return Start(_script(by_steps), _IN_STEPS)
    if all(screens.is_blank(point.screen) for point in way):
        return Start(_script(way[0]), "the screen stayed blank", is_blank=True)
    return Start(_script(way[-1]), "nothing that was pressed led to play")


def find_start(pool: TracerPool) -> Start:
    menus, way = _Menus(pool), list[_Point]()
    (point,) = pool.map(_press, [(None, _WAIT)])
    if pool.console.name == ATARI:  # some obey the joystick before a game has begun
        (point,) = pool.map(_press, [(point, "RESET")])
    stepping: list[int] = []
    for point in islice(menus.walk(point), _MOST_ROUNDS):  # noqa: B020
        moves = _moves(pool, point)
        if positions := _gliding(moves):
            point = _past_a_menu(pool, menus, point, positions)
            control = Control(AXES, tuple(sorted(_gliding(_moves(pool, point)))))
            return Start(_script(*pool.map(_in_good_time, [(point, control)])))
        stepping += [len(way)] * bool(moves)
        way.append(point)
        if stepping and len(way) > stepping[0] + _ROUNDS_PAST_STEPS:
            break
    if stepping:
        return Start(_script(way[stepping[0]]), _IN_STEPS)
    return _by_steps_or_buttons(pool, way)
