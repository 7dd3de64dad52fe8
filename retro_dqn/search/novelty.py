"""Explore a game that has no rules yet, toward places and RAM that have not been seen.

It is Go-Explore with novelty for a reward. A byte that has had few values counts most when it takes
another, as when a gem is collected or a door is opened.
"""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from retro_dqn.archive.archive import Archive
from retro_dqn.archive.cell import Cell
from retro_dqn.archive.deltas import DeltaCoder
from retro_dqn.archive.screens import Scenes
from retro_dqn.envs.position import SQUARE_PIXELS
from retro_dqn.experiments.control import Control
from retro_dqn.experiments.inputs import DIRECTIONS, random_inputs
from retro_dqn.experiments.numbers import Place
from retro_dqn.experiments.plays import Plays
from retro_dqn.experiments.trace import RamTrace
from retro_dqn.experiments.tracer import Tracer

_SEGMENT_FRAMES = 16  # between two looks for novelty
_MOST_SEGMENTS = 12  # of a rollout
_SEGMENTS_WITHOUT_NOVELTY = 3  # end a rollout, with one more for each visit of its cell
_LONGEST_FRAMES = 3200  # from the start to a cell
_PATHS = 5
_MOST_RAM_NOVELTY = 4.0
_LEAST_NOVELTY = 0.5  # of RAM, for a cell
_PLACE_NOVELTY = 0.2
_FAR_VALUES_OF_A_POSITION = 3
_HIT_FAILURES = 2  # of each cell within these frames before a hit
_DANGER_FRAMES = 96


@dataclass(eq=False, kw_only=True)
class _Cell(Cell):
    """Its room is its scene, and its steps are frames. It is new, so its place is its number."""

    snapshot: bytes  # packed
    parent: "_Cell | None" = None
    inputs: np.ndarray  # from its parent
    novelty: float
    is_checked: bool = False

    def path(self) -> list["_Cell"]:
        cells = [self]
        while parent := cells[-1].parent:
            cells.append(parent)
        return cells[::-1]


def position_offsets(plays: Plays, moved: Sequence[int]) -> list[int]:
    """Of the bytes that input moves, the smooth one with most values, and another unlike it."""
    offsets = np.array(moved, int)
    table = np.concatenate([trace.columns(offsets) for trace in plays.traces])
    steps = np.diff(table, axis=0).view(np.int8).astype(float)
    is_small = np.abs(steps) <= SQUARE_PIXELS
    is_smooth = (steps != 0).sum(axis=0) < 1.15 * (is_small & (steps != 0)).sum(axis=0)
    counts = np.array([len(np.unique(column)) for column in table.T]) * is_smooth
    moves = steps * is_small / (np.linalg.norm(steps * is_small, axis=0) + 1e-9)
    chosen: list[int] = []
    for column in np.argsort(-counts, kind="stable"):
        is_new = all(abs(moves[:, column] @ moves[:, other]) < 0.3 for other in chosen)
        if counts[column] > SQUARE_PIXELS and is_new and len(chosen) < 2:
            chosen.append(column)
    return offsets[chosen].tolist()


def known_values(traces: Sequence[RamTrace], share: float = 0) -> np.ndarray:
    """256 * offset + value, of the bytes that change in more than this share of the plays.

    With 0 a search wastes nothing on what random play reaches. With more it passes over only what
    always changes, such as sound, and can build on what random play began, such as a climb.
    """
    is_busy = np.mean([trace.count() > 0 for trace in traces], axis=0) > share
    pairs = [(t.offsets.astype(np.int64) << 8 | t.news)[is_busy[t.offsets]] for t in traces]
    pairs += [(t.dropped[:, None] << 8 | np.arange(256)).ravel() for t in traces]
    return np.unique(np.concatenate(pairs))


class _Novelty:
    def __init__(self, tracer: Tracer, positions: Sequence[int], known: np.ndarray) -> None:
        self._tracer, self._positions, self._start = tracer, [*positions], tracer.ram()
        self._seen = np.zeros((len(self._start), 256), bool)  # most pages are never touched
        self._seen.ravel()[known] = True
        self._values = 1.0 + np.bincount(known >> 8, minlength=len(self._start))
        self._far_values = Counter[int]()
        self._scenes, self._places = Scenes(), set[tuple[int, ...]]()

    def __call__(self) -> tuple[float, bool, int]:
        """Where play stands: how novel its RAM is, whether its place is new, and its scene."""
        ram = self._tracer.ram()
        offsets = np.flatnonzero(ram != self._start)
        offsets = offsets[~self._seen[offsets, ram[offsets]]]
        # A position that no test at the start showed, as on a ladder, is new every 16 values.
        is_far = ~self._seen.reshape(-1, 16, 16)[offsets, ram[offsets] >> 4].any(axis=1)
        self._seen[offsets, ram[offsets]] = True
        self._far_values.update(offsets[is_far].tolist())
        for offset, count in self._far_values.most_common(1):
            if len(self._positions) < 2 and count >= _FAR_VALUES_OF_A_POSITION:
                self._positions.append(offset)
        in_ram = (self._values[offsets] ** -2 + _LEAST_NOVELTY * is_far).sum()
        self._values[offsets] += 1
        place = self._scenes.number(self._tracer.screen()), *ram[self._positions] // SQUARE_PIXELS
        is_new = place not in self._places
        self._places.add(place)
        return min(float(in_ram), _MOST_RAM_NOVELTY), is_new, place[0]


def _best_paths(cells: list[_Cell], rest: np.ndarray) -> list[np.ndarray]:
    """Each passes the most novelty that no earlier one does."""
    paths, taken = [], set[_Cell]()
    for _ in range(_PATHS):
        worth = {cells[0]: 0.0}
        for cell in cells[1:]:
            worth[cell] = worth[cell.parent or cells[0]] + cell.novelty * (cell not in taken)
        if path := max(cells, key=worth.__getitem__).path()[1:]:
            taken.update(path)
            paths.append(np.concatenate([*(cell.inputs for cell in path), rest]))
    return paths


def explore(
    tracer: Tracer,
    seed: int,
    frames: int,
    buttons: tuple[Sequence[str], Sequence[str]],
    control: Control,
    positions: Sequence[int],
    known: np.ndarray,
    lives: Sequence[Place],
) -> list[np.ndarray]:
    """Inputs from the start, in which none of `lives` falls.

    `buttons` are those that are known to work, and those that are only tried now and then.
    """
    tracer.begin()
    rng, novelty, console = random.Random(seed), _Novelty(tracer, positions, known), tracer.console
    coder, archive = DeltaCoder(tracer.snapshot()), Archive[_Cell](rng)

    def add_cell(**fields: Any) -> _Cell:
        cell = _Cell(snapshot=coder.encode(tracer.snapshot()), place=len(archive), **fields)
        archive.add(cell)
        return cell

    add_cell(inputs=tracer.idle(0), novelty=1, is_checked=True)
    while frames > 0:
        cell = archive.draw()
        tracer.restore(coder.decode(cell.snapshot))
        if control.axes and not cell.is_checked and not control.responds(tracer):
            archive.fail(cell, _HIT_FAILURES)  # a game over changes much, and leads nowhere
        cell.is_checked, frames = True, frames - _SEGMENT_FRAMES
        length, towards = _SEGMENT_FRAMES * _MOST_SEGMENTS, rng.choice([*DIRECTIONS, "RIGHT", None])
        pressed = rng.sample(buttons[0], rng.randint(1, len(buttons[0])))
        pressed += [button for button in buttons[1] if rng.random() < 0.2]
        inputs = random_inputs(console, length, rng.getrandbits(32), pressed, towards)
        before, begun = [*map(tracer.read, lives)], 0
        for played in range(_SEGMENT_FRAMES, length + 1, _SEGMENT_FRAMES):
            tracer.play(inputs[played - _SEGMENT_FRAMES : played])
            frames, total = frames - _SEGMENT_FRAMES, cell.steps + played - begun
            if any(tracer.read(place) < value for place, value in zip(lives, before, strict=True)):
                for doomed in cell.path():
                    if total - doomed.steps <= _DANGER_FRAMES:
                        archive.fail(doomed, _HIT_FAILURES)
                break
            in_ram, is_new_place, scene = novelty()
            if (is_new_place or in_ram >= _LEAST_NOVELTY) and total <= _LONGEST_FRAMES:
                new, since = in_ram + _PLACE_NOVELTY * is_new_place, inputs[begun:played]
                cell = add_cell(parent=cell, inputs=since, steps=total, novelty=new, room=scene)
                begun = played
            elif played - begun >= _SEGMENT_FRAMES * (
                _SEGMENTS_WITHOUT_NOVELTY + cell.visits + cell.failures
            ):
                break
    return _best_paths([*archive], tracer.idle(_SEGMENT_FRAMES))
