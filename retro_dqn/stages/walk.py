"""Go through a game stage by stage, and back for a better start where one cannot be passed."""

import logging
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from retro_dqn.experiments.inputs import FRAMES_PER_SAMPLE
from retro_dqn.experiments.numbers import Place
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.experiments.trace import RamTrace, record_on
from retro_dqn.experiments.tracer import Tracer
from retro_dqn.stages import routes
from retro_dqn.stages.cells import StageCell
from retro_dqn.stages.continuous import ContinuousPlay
from retro_dqn.stages.exits import Exits
from retro_dqn.stages.known_breaks import KnownBreaks
from retro_dqn.stages.ram_history import RamHistory
from retro_dqn.stages.rollout import Sighted, stage_start
from retro_dqn.stages.scenery import find_alike
from retro_dqn.stages.stage_search import StageSearch
from retro_dqn.stages.survey import Survey

log = logging.getLogger("retro_dqn")

ROUTES = 3  # through each stage, for training
_ROUTES_KEPT = 12  # into the stage that is being searched
_LOOK_AGAIN_FRAMES = 15_000  # with no progress, after which it looks for a camera. It then doubles
# A search is given up once its stall is this long, and this many times the frames before it.
_LEAST_STALL_FRAMES = 80_000
_STALL_FOR_EACH_FRAME = 2
_STALL_GROWTH = 1.3  # with each search of a stage, since a hard jump just needs more tries
_SEARCHES_FROM_A_START = 4  # after which it goes back for another


@dataclass(frozen=True)
class Passage:
    """From a stage's start to the next one's. Control was lost `left_at` frames into it."""

    route: bytes
    left_at: int


@dataclass
class Stage:
    """The first of its `passages` is the movie's. `frames` were searched in it."""

    snapshot: bytes
    start: Sighted
    passages: list[Passage] = field(default_factory=list)
    frames: int = 0
    tries: list[bytes] = field(default_factory=list)  # routes to the farthest places, until passed
    was_given_tries: bool = False  # by an earlier command or a recording

    @property
    def steps(self) -> int:
        """Of one that is passed."""
        return routes.length(self.passages[0].route) // FRAMES_PER_SAMPLE


def _trace(tracer: Tracer, start: StageCell, inputs: np.ndarray) -> RamTrace:
    tracer.restore_packed(start.snapshot)
    return record_on(tracer, inputs[: len(inputs) - len(inputs) % FRAMES_PER_SAMPLE])


def unpacked(tracer: Tracer, packed: bytes) -> bytes:
    tracer.restore_packed(packed)
    return tracer.emulator.zeroed_snapshot()


def _ram_after(tracer: Tracer, snapshot: bytes, inputs: np.ndarray) -> np.ndarray:
    tracer.restore(snapshot)
    tracer.play(inputs)
    return tracer.ram()


class Walk:
    """`stages` are those reached, so the last is not passed. `frames` are those of this walk."""

    def __init__(
        self, pool: TracerPool, play: ContinuousPlay, survey: Survey, seed: int, first: bytes
    ) -> None:
        self._pool, self._play, self._survey, self._rng = pool, play, survey, random.Random(seed)
        self.stages = [self._stage_at(first)]
        self.level: Place | None = None
        self.frames = 0
        self.search: StageSearch | None = None  # of the last stage
        self._history, self._breaks = RamHistory(len(pool.addresses)), KnownBreaks()
        self._look_again_at, self._searches_given_up = _LOOK_AGAIN_FRAMES, 0
        self._farthest_given_up: list[StageCell] = []

    def route_to(self, number: int) -> bytes:
        """From the first stage's start to this one's, counted from 0."""
        return b"".join(stage.passages[0].route for stage in self.stages[:number])

    def inputs(self, route: bytes, idle_frames: int = 0) -> np.ndarray:
        inputs = routes.unpack(route, len(self._pool.console.buttons))
        return np.pad(inputs, ((0, idle_frames), (0, 0)))

    def is_at(self, route: bytes, snapshot: bytes) -> bool:
        """Whether this route into the last stage leads to that snapshot's RAM."""
        plays = (self.stages[-1].snapshot, self.inputs(route)), (snapshot, self.inputs(b""))
        reached, given = self._pool.map(_ram_after, plays)
        return np.array_equal(reached, given)

    def _stage_at(self, snapshot: bytes) -> Stage:
        return Stage(snapshot, self._pool.call(stage_start, self._survey, snapshot))

    def after(self, number: int, passage: Passage) -> Stage:
        """The stage that follows this one, in continuous play."""
        return self._stage_at(self._play.snapshot_after(self.route_to(number) + passage.route))

    def _search_of(self, number: int) -> StageSearch:
        pool, survey = self._pool, self._survey
        start = pool.call(stage_start, survey, self.stages[number].snapshot)
        earlier = [stage.start.picture for stage in self.stages[:number]]
        exits = Exits(pool, survey, start, earlier, self.level, self._breaks.for_another_stage())
        return StageSearch(pool, survey, start, exits, self._history.of_leads(), self._rng)

    def _step(self, search: StageSearch, stage: Stage | None = None) -> None:
        before = search.frames
        search.step()
        self.frames += search.frames - before
        if stage:
            stage.frames += search.frames - before

    def _passed(self, search: StageSearch, number: int) -> tuple[Passage, Stage] | None:
        """Once a room has stood its trial, and continuous play comes to it too."""
        if not (room := search.exits.next_stage):
            return None
        search.wait_for_planned()
        passage = Passage(room.first.route, room.left_at)
        stage = self.after(number, passage)
        searched = self._stage_at(self._pool.call(unpacked, room.first.snapshot))
        if find_alike([stage.start.picture], [searched.start.picture]) is None:
            log.warning("A way on was found and left, as it plays differently with no snapshots.")
            room.may_be_a_stage = False
            return None
        self.level, self._history = search.exits.level, search.history
        self._breaks = search.exits.known_breaks
        return passage, stage

    def farthest(self) -> list[StageCell]:
        """In the last stage, by the search that came farthest."""
        now, before = self.current_search().farthest(_ROUTES_KEPT), self._farthest_given_up
        return before if before and before[0].progress > now[0].progress else now

    def current_search(self) -> StageSearch:
        """It begins with the routes that were kept, as by an earlier command."""
        if not self.search:
            self.search = self._search_of(len(self.stages) - 1)
            for route in self.stages[-1].tries:
                self.search.follow(self.inputs(route))
        return self.search

    def keep_tries(self) -> None:
        """The farthest comes first."""
        if self.search:
            first, *others = kept = [cell.route for cell in self.farthest()]
            ends = [r for r in others if not any(o != r and o.startswith(r) for o in kept)]
            self.stages[-1].tries = [first, *ends]

    def _look_for_a_camera(self, search: StageSearch) -> None:
        """The view may first scroll along an axis far into a game."""
        inputs = self.inputs(search.farthest(1)[0].route)[search.start.steps :]
        if len(inputs) < FRAMES_PER_SAMPLE:
            return
        traces = [self._pool.call(_trace, search.start, inputs)]
        survey = self._survey.with_cameras(traces, self._pool.addresses)
        if survey.gauges != self._survey.gauges:
            search.wait_for_planned()
            self._farthest_given_up = []  # its progress was measured without this camera
            self.keep_tries()
            self._survey, self.search = survey, None

    def _another_passage(
        self, number: int, keep_going: Callable[[], bool]
    ) -> tuple[Passage, Stage] | None:
        search, passed = self._search_of(number), None
        while keep_going() and not (passed := self._passed(search, number)):
            self._step(search)
        search.wait_for_planned()
        return passed

    def go_back(self, keep_going: Callable[[], bool], most_frames: int) -> None:
        """Another start is taken unless it has less life, as it may differ in more than that."""
        stuck, number = self.stages[-1], len(self.stages) - 2
        log.info("Stage %d holds out, so it goes back for another way there.", number + 2)
        limit = self.frames + most_frames
        if passed := self._another_passage(number, lambda: self.frames < limit and keep_going()):
            passage, stage = passed
            is_as_good = stage.start.cell.life >= stuck.start.cell.life
            passages = self.stages[number].passages
            passages.insert(0 if is_as_good else len(passages), passage)
            del passages[ROUTES:]
            if is_as_good:
                if self.search:
                    self.search.wait_for_planned()
                self.stages[-1], stage.frames, self.search = stage, stuck.frames, None
                self._farthest_given_up = []

    def _has_failed(self, search: StageSearch) -> bool:
        stall = search.stalled_frames
        limit = max(_LEAST_STALL_FRAMES, _STALL_FOR_EACH_FRAME * (search.frames - stall))
        return stall >= limit * _STALL_GROWTH**self._searches_given_up

    def _start_afresh(self, search: StageSearch, keep_going: Callable[[], bool]) -> None:
        """Its front may be past a choice that cannot be undone, such as a star left behind."""
        search.wait_for_planned()
        self._farthest_given_up = self.farthest()
        self._searches_given_up += 1
        self.search, self._look_again_at = self._search_of(len(self.stages) - 1), _LOOK_AGAIN_FRAMES
        # A way that it was given may be one that it would never find again.
        if self.stages[-1].was_given_tries and self._searches_given_up % 2 == 0:
            for cell in self._farthest_given_up:
                self.search.follow(self.inputs(cell.route))
        if self._searches_given_up % _SEARCHES_FROM_A_START == 0 and self.stages[1:]:
            self.go_back(keep_going, search.frames)

    def pass_a_stage(self, keep_going: Callable[[], bool]) -> bool:
        while keep_going():
            search, stage = self.current_search(), self.stages[-1]
            self._step(search, stage)
            if passed := self._passed(search, len(self.stages) - 1):
                stage.passages, stage.tries, self.search = [passed[0]], [], None
                self.stages.append(passed[1])
                self._look_again_at, self._searches_given_up = _LOOK_AGAIN_FRAMES, 0
                self._farthest_given_up = []
                return True
            if search.stalled_frames >= self._look_again_at:
                self._look_again_at *= 2
                self._look_for_a_camera(search)
            elif self._has_failed(search):
                self._start_afresh(search, keep_going)
        return False

    def add_a_route(self, numbers: Sequence[int], keep_going: Callable[[], bool]) -> bool:
        """Through the one of these stages that has the fewest, and was the quickest to search."""
        stages = self.stages
        lacking = [number for number in numbers if len(stages[number].passages) < ROUTES]
        if not lacking:
            return False
        number = min(lacking, key=lambda n: (len(stages[n].passages), stages[n].frames))
        if passed := self._another_passage(number, keep_going):
            stages[number].passages.append(passed[0])
        return bool(passed)
