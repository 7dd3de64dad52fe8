"""What a worker does in a stage: play on from a cell, or go through a break until play resumes."""

import math
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np

from retro_dqn.experiments import screens
from retro_dqn.experiments.breaks import break_inputs
from retro_dqn.experiments.tracer import Tracer
from retro_dqn.stages import ram_history, routes
from retro_dqn.stages.cells import Arrival, Break, StageCell
from retro_dqn.stages.chords import Style, random_chords
from retro_dqn.stages.odometer import LOOK_FRAMES, Odometer
from retro_dqn.stages.scenery import Picture
from retro_dqn.stages.survey import Survey

_LOOKS_OF_A_HIT = 2  # before control is lost
_LEVEL_FRAMES = 4  # at one height, after which the player is taken to stand
_STILL_LOOKS = 4  # with no move across, before control is tested

_GIVEN_FRAMES = 32  # of a recording, between two tests of control in a break
_SETTLING_FRAMES = 16  # as long as a test of control looks ahead
_FADE_FRAMES = 48


@dataclass(frozen=True)
class Known:
    """What the search knew when it planned a rollout. The masks are by offset in RAM.

    `arrivals` has each cell's, by its key. With no `lead_steps`, gains do not count.
    """

    survey: Survey
    first_life: int
    arrivals: Mapping[Hashable, Arrival]
    is_one_way: np.ndarray
    lead_steps: np.ndarray | None


@dataclass(frozen=True)
class Sighted:
    """A cell, whose route is from the rollout's start, and what it looked like."""

    cell: StageCell
    picture: Picture
    gauge_values: tuple[int, ...]


@dataclass
class Rollout:
    """`frames` were emulated, tests too. `end` is a break, or the place where one was over."""

    cells: list[Sighted] = field(default_factory=list)
    changes: np.ndarray = field(default_factory=lambda: np.zeros(0, ram_history.CHANGE))
    passed: dict[Hashable, None] = field(default_factory=dict)  # the keys of all cells on its way
    frames: int = 0
    last_frame: int = 0  # of its route
    end: Sighted | None = None
    later: list[Picture] = field(default_factory=list)  # than `end`, which may still fade in
    has_cut: bool = False
    has_pressed: bool = False


class _Play:
    """Follows the position, life and RAM from a cell on."""

    def __init__(self, tracer: Tracer, known: Known, start: StageCell) -> None:
        self._tracer, self._known, self._first_frame = tracer, known, tracer.frames_run
        tracer.restore_packed(start.snapshot)
        snapshot = tracer.snapshot()
        # A restore draws nothing, and a door may come in the first frames.
        (screen,) = tracer.run(snapshot, tracer.idle(1), tracer.small_screen)
        tracer.restore(snapshot)
        self.cell = replace(start, visits=0, failures=0, broke=None)
        self.odometer = Odometer(tracer, known.survey.gauges, start.position, screen)
        self.odometer.has_cut = bool(start.broke and start.broke.is_cut)
        self._ram, self._hit_at = tracer.ram(), -math.inf
        self._inputs, self._changes = [tracer.idle(0)], [np.zeros(0, ram_history.CHANGE)]

    def _ram_changes(self, frame: int) -> np.ndarray:
        ram = self._tracer.ram()
        offsets = np.flatnonzero(ram != self._ram)
        offsets = offsets[self._known.is_one_way[offsets]]
        changes = np.zeros(len(offsets), ram_history.CHANGE)
        changes["offset"], changes["frame"] = offsets, frame
        changes["old"], changes["new"] = self._ram[offsets], ram[offsets]
        changes["is_at_a_hit"] = frame - self._hit_at <= LOOK_FRAMES  # a display may lag
        self._ram = ram
        return changes

    def look_after(self, inputs: np.ndarray) -> None:
        known, cell = self._known, self.cell
        self._tracer.play(inputs[:-_LEVEL_FRAMES])
        heights = self.odometer.heights()
        self._tracer.play(inputs[-_LEVEL_FRAMES:])
        life = known.survey.read_life(self._tracer)
        self.odometer.look(life != cell.life)
        self._inputs.append(inputs)
        frame = cell.steps + len(inputs)
        self._hit_at = frame if life < cell.life else self._hit_at
        self._changes.append(self._ram_changes(frame))
        changes = ram_history.extended(cell.changes, self._changes[-1], known.is_one_way)
        self.cell = replace(
            cell,
            steps=frame,
            position=self.odometer.position,
            held=inputs[-1],
            is_in_air=heights != self.odometer.heights(),
            life=life,
            hits=known.first_life - life,
            changes=changes,
            gains=0 if known.lead_steps is None else ram_history.gains(changes, known.lead_steps),
        )

    def sighted(self) -> Sighted:
        snapshot = self._tracer.packed_snapshot()
        cell = replace(self.cell, snapshot=snapshot, route=routes.pack(np.vstack(self._inputs)))
        return Sighted(cell, Picture.of(self._tracer.screen()), self.odometer.values)

    def finish(self, rollout: Rollout) -> Rollout:
        rollout.changes, rollout.has_cut = np.concatenate(self._changes), self.odometer.has_cut
        rollout.frames = self._tracer.frames_run - self._first_frame
        rollout.last_frame = self.cell.steps
        return rollout


def _parts(inputs: np.ndarray, frames: int) -> Iterator[np.ndarray]:
    return (inputs[first : first + frames] for first in range(0, len(inputs), frames))


def _with_control(
    tracer: Tracer, survey: Survey, cells: list[Sighted], moved_at: int
) -> list[Sighted]:
    """Those from before a break. A player that has died may slide or fall on."""
    cells = [seen for seen in cells if seen.cell.steps <= moved_at]
    stride = 1
    while cells:
        tracer.restore_packed(cells[-1].cell.snapshot)
        if survey.responds(tracer):
            break
        del cells[-stride:]
        stride *= 2
    return cells


def play_on(
    tracer: Tracer, known: Known, start: StageCell, inputs: np.ndarray, patience_frames: float
) -> Rollout:
    """Until the player loses control, or meets no new cell for `patience_frames`."""
    play, rollout, met = _Play(tracer, known, start), Rollout(), {start.key}
    moved_at = found_at = start.steps
    hits: list[int] = []
    for part in _parts(inputs, LOOK_FRAMES):
        position = play.cell.position
        hits.append(play.cell.hits)
        play.look_after(part)
        cell = play.cell
        moved_at = cell.steps if cell.position[0] != position[0] else moved_at
        still_looks = (cell.steps - moved_at) // LOOK_FRAMES
        arrival = known.arrivals.get(cell.key)
        is_kept = cell.key not in met and (arrival is None or cell.arrival < arrival)
        is_in_doubt = still_looks == _STILL_LOOKS or play.odometer.has_cut
        # It is sighted before any test of control, which leaves its own screen behind.
        seen = play.sighted() if is_kept or is_in_doubt else None
        if play.odometer.has_cut or (is_in_doubt and not known.survey.responds(tracer)):
            assert seen
            was_hit = cell.hits > hits[max(len(hits) - still_looks - _LOOKS_OF_A_HIT, 0)]
            seen.cell.broke = Break(moved_at, tracer.ram(), play.odometer.has_cut, was_hit)
            rollout.cells = _with_control(tracer, known.survey, rollout.cells, moved_at)
            seen.cell.position = position if play.odometer.has_cut else cell.position
            seen.cell.hits = max(*hits, cell.hits)  # a death that refills life is no better way
            rollout.end = seen
            break
        rollout.passed[cell.key] = None
        if seen and is_kept:
            rollout.cells.append(seen)
            met.add(cell.key)
            is_new = arrival is None or cell.hits < arrival.hits
            found_at = cell.steps if is_new else found_at
        is_about_to_test = 0 < still_looks < _STILL_LOOKS
        if cell.steps - found_at >= patience_frames and not is_about_to_test:
            break
    return play.finish(rollout)


def explore(
    tracer: Tracer,
    known: Known,
    start: StageCell,
    style: Style,
    seed: int,
    patience_frames: float,
) -> Rollout:
    inputs = random_chords(tracer.console, style, seed, start.held)
    return play_on(tracer, known, start, inputs, patience_frames)


def go_through(
    tracer: Tracer,
    known: Known,
    start: StageCell,
    seed: int | None,
    given: np.ndarray | None = None,
) -> Rollout:
    """From a break to where the player has control. Any `given` inputs are played first."""
    play, rollout = _Play(tracer, known, start), Rollout()
    shown = [] if given is None else [*_parts(given, _GIVEN_FRAMES)]
    for inputs in chain(shown, break_inputs(tracer, seed)):
        rollout.has_pressed |= bool(inputs.any())
        for part in _parts(inputs, LOOK_FRAMES):
            play.look_after(part)
        if not screens.is_blank(tracer.screen()) and known.survey.responds(tracer):
            rest = tracer.idle(0) if given is None else given[play.cell.steps - start.steps :]
            play.look_after(np.vstack([rest, tracer.idle(_SETTLING_FRAMES)])[:_SETTLING_FRAMES])
            rollout.end = play.sighted()
            tracer.play(tracer.idle(_FADE_FRAMES))
            rollout.later = [Picture.of(tracer.screen())]
            break
    return play.finish(rollout)


def stage_start(tracer: Tracer, survey: Survey, snapshot: bytes) -> Sighted:
    """One frame on, with nothing pressed, as an episode and a movie begin."""
    nothing = np.zeros(len(tracer.addresses), bool)
    tracer.restore(snapshot)
    start = StageCell(snapshot=tracer.packed_snapshot(), life=survey.read_life(tracer))
    play = _Play(tracer, Known(survey, start.life, {}, nothing, None), start)
    play.look_after(tracer.idle(1))
    return play.sighted()
