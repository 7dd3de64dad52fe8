"""Search one stage, until play resumes in a new place from which the old ones are not reached."""

import math
import random
from collections import defaultdict, deque
from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from retro_dqn.archive.archive import Archive
from retro_dqn.envs.position import SQUARE_PIXELS
from retro_dqn.experiments.inputs import DIRECTIONS, pressing
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.stages import ram_history
from retro_dqn.stages.cells import StageCell
from retro_dqn.stages.chords import Style, Styles
from retro_dqn.stages.exits import Exits
from retro_dqn.stages.leads import Leads
from retro_dqn.stages.odometer import LOOK_FRAMES
from retro_dqn.stages.ram_history import RamHistory
from retro_dqn.stages.rollout import Known, Rollout, Sighted, explore, go_through, play_on
from retro_dqn.stages.rooms import Room
from retro_dqn.stages.survey import Survey
from retro_dqn.workers.pool import Job
from retro_dqn.workers.process import WorkerLost

MOST_BYTES = 512 << 20
_DEPTH_POWER = 3  # a stage has far more tiers than a fight
# A set number of rollouts is planned ahead and taken in order, so the cores change nothing.
_FEWEST_PLANNED = 4
_MOST_PLANNED = 32
_FRAMES_FOR_ONE_MORE = 50_000
# A rollout ends after the fewest frames with no new cell. In a stall some wait, as for a lift.
_FEWEST_WAITED_FRAMES = 48
_MOST_WAITED_FRAMES = 640
_WAITING_SHARE = 0.15
_FRAMES_BEFORE_WAITING = 4_000
_CELLS_OF_A_PROOF = 3  # new ones, by which a rollout proves its style
# A jump is decided on the ground, and the ledge that few rollouts reach is the one to go on from.
_VISITS_IN_THE_AIR = 6
_VISITS_FOR_PASSING = 0.15
_GAINS_AHEAD = 4  # a rollout is told of the cells with fewer than this many more

# A break counts as this many failures of the cell just before it, and as none this long before.
_DANGER_FAILURES = 4
_DANGER_FRAMES = 96
_DOOMED_FRAMES = 24
_MOST_FAILURES = 10_000
_FAILURES_OF_A_KNOWN_BREAK = 12
_BREAKS_SHARE = 0.05  # of the frames, past which known breaks wait

_FINER_AT_FRAMES = 8_000  # of a stall, after which a square's side is halved
_SET_ASIDE = 32  # cells with the most gains, while those do not count
_WAY_BACK_FRAMES = 96  # for which each direction is held in a new room


class StageSearch:
    """Progress is the depth of a cell's block, and its gains where those count.

    They count where the screen does not scroll, or the search has stalled. Otherwise coins would.
    """

    def __init__(
        self,
        pool: TracerPool,
        survey: Survey,
        start: Sighted,
        exits: Exits,
        history: RamHistory,
        rng: random.Random,
    ) -> None:
        self._pool, self._survey, self._rng = pool, survey, rng
        self.start, self.exits, self.history, self._rooms = start.cell, exits, history, exits.rooms
        self._may_scroll = any(gauge.wraps for gauge in survey.gauges)
        self._leads, self._styles = Leads(), Styles(survey, rng)
        self._frames_in_breaks = 0
        self._grain = SQUARE_PIXELS
        self._set_aside: list[StageCell] = []
        self._planned = deque[tuple[StageCell, Style, Job[Rollout]]]()
        self._refile([])
        self._add(start, start.cell)

    @property
    def frames(self) -> int:
        return self._leads.frames + self.exits.frames

    @property
    def stalled_frames(self) -> int:
        """Since it last came farther."""
        return self._leads.stalled_frames

    def _file(self, cell: StageCell) -> None:
        leads, cell.grain = self._leads.steps, self._grain
        cell.gains = 0 if leads is None else ram_history.gains(cell.changes, leads)
        cell.progress = self._rooms.depth(cell) + cell.gains
        self._archive.add(cell)
        self._keys[cell.room, cell.gains][cell.key] = None

    def _refile(self, cells: list[StageCell]) -> None:
        self._archive = Archive[StageCell](self._rng, MOST_BYTES, _DEPTH_POWER)
        self._keys = defaultdict[tuple[int, int], dict[Hashable, None]](dict)
        for cell in cells:
            self._file(cell)

    def _add(self, seen: Sighted, before: StageCell) -> None:
        cell = seen.cell
        if not cell.broke:
            self._rooms.note_view(seen)
            cell.visits = _VISITS_IN_THE_AIR * cell.is_in_air
        is_a_new_block = self._rooms.note_block(cell, before) and not cell.broke
        self._file(cell)
        self._leads.note(cell.progress, is_a_new_block)

    def _review_leads(self) -> None:
        """If they or the squares' size change, every cell is filed anew."""
        lead_steps = None
        if self._leads.should_count(self._rooms.rooms):
            life = self._survey.life.span if self._survey.life else ()
            lead_steps = self.history.lead_steps * ~np.isin(self._pool.addresses, life)
        grain = SQUARE_PIXELS >> (self.stalled_frames >= _FINER_AT_FRAMES)
        is_same = np.array_equal(lead_steps, self._leads.steps)  # type: ignore[arg-type]
        if grain != self._grain or not is_same:
            cells = [*self._archive]
            counted, will_count = self._leads.steps is not None, lead_steps is not None
            if will_count and not counted:
                cells += self._set_aside
            if counted and not will_count:  # with no gains in their keys, these would give way
                self._set_aside = self.farthest(_SET_ASIDE)
            self._leads.steps, self._grain = lead_steps, grain
            self._refile(cells)
            self._leads.best_progress = max(cell.progress for cell in self._archive)

    def _known(self, start: StageCell) -> Known:
        groups = (self._keys[start.room, start.gains + more] for more in range(_GAINS_AHEAD))
        cells = (self._archive.get(key) for keys in groups for key in keys)
        arrivals = {cell.key: cell.arrival for cell in cells if cell}
        masks = self.history.is_one_way, self._leads.steps
        return Known(self._survey, self.start.life, arrivals, *masks)

    def _patience_frames(self) -> int:
        may_wait = self.stalled_frames > _FRAMES_BEFORE_WAITING
        if may_wait and self._rng.random() < _WAITING_SHARE:
            return self._rng.randint(_FEWEST_WAITED_FRAMES, _MOST_WAITED_FRAMES)
        return _FEWEST_WAITED_FRAMES

    def _plan(self) -> None:
        cell, seed = self._archive.draw(), self._rng.getrandbits(63)
        ways = self._rooms.blocks[cell.block].ways or ["RIGHT"]  # as most levels lead
        style = self._styles.draw(ways if self._may_scroll else ())
        may_wait = self._frames_in_breaks > _BREAKS_SHARE * self._leads.frames
        if cell.broke and may_wait and self.exits.known_breaks.is_familiar(cell.broke.ram):
            return self._archive.fail(cell, _FAILURES_OF_A_KNOWN_BREAK)
        about = self._known(cell), replace(cell, route=b"")
        if cell.broke:
            job = self._pool.start(go_through, *about, seed if cell.visits >= 2 else None)
            self._archive.fail(cell, _FAILURES_OF_A_KNOWN_BREAK)
        else:
            job = self._pool.start(explore, *about, style, seed, self._patience_frames())
        self._planned.append((cell, style, job))

    def step(self) -> None:
        """Take in one rollout."""
        if self._leads.start_review():
            self._review_leads()
        for room in [*self._rooms.rooms]:
            if room.may_be_a_stage and not room.has_tried_back:
                self._try_the_ways_back(room)
        ahead = min(_FEWEST_PLANNED + self._leads.frames // _FRAMES_FOR_ONE_MORE, _MOST_PLANNED)
        while len(self._planned) < ahead:
            self._plan()
        start, style, job = self._planned.popleft()
        if isinstance(rollout := self._pool.outcome(job), WorkerLost):  # play can crash a core
            self._archive.fail(start, _FAILURES_OF_A_KNOWN_BREAK)
        else:
            cells = len(self._archive)
            self._take(start, rollout)
            if len(self._archive) >= cells + _CELLS_OF_A_PROOF:
                self._styles.note_proven(style)

    def wait_for_planned(self) -> None:
        while self._planned:
            self._pool.outcome(self._planned.popleft()[-1])

    def _play(self, cell: StageCell, inputs: np.ndarray | None) -> StageCell | None:
        """At once, and up to a break or through one. It gives the cell at which that ends."""
        about = self._known(cell), replace(cell, route=b"")
        if cell.broke:
            rollout = self._pool.call(go_through, *about, None, inputs)
        else:
            rollout = self._pool.call(play_on, *about, inputs, math.inf)
        self._take(cell, rollout)
        return rollout.end.cell if rollout.end else None

    def follow(self, inputs: np.ndarray) -> None:
        """Take in play from the stage's start, such as a recording, through all its breaks."""
        cell: StageCell | None = self.start
        while cell and (cell.broke or cell.steps < len(inputs)):
            cell = self._play(cell, inputs[cell.steps :])

    def _try_the_ways_back(self, room: Room) -> None:
        """Rollouts press on, and would seldom turn round at the door."""
        room.has_tried_back = True
        for direction in DIRECTIONS:
            inputs = pressing(self._pool.console, direction, _WAY_BACK_FRAMES)
            if room.may_be_a_stage and (broke := self._play(room.first, inputs)):
                self._play(broke, None)

    def _take(self, start: StageCell, rollout: Rollout) -> None:
        self._leads.frames += rollout.frames
        self._rooms.rooms[start.room].frames += rollout.frames
        for seen in filter(None, [*rollout.cells, rollout.end]):
            seen.cell.route = start.route + seen.cell.route
        if not start.broke:
            return self._take_play(start, rollout)
        self._frames_in_breaks += rollout.frames
        self.history.note_values(rollout.changes)
        if self.exits.locate(start, rollout, self.history) and rollout.end:
            self._add(rollout.end, self._rooms.rooms[rollout.end.cell.room].first)

    def _take_break(self, start: StageCell, rollout: Rollout, end: StageCell) -> None:
        """One that is unlike all that are known is gone through first."""
        assert end.broke
        changes, lost_at = rollout.changes, end.broke.at
        cells = [start, *(seen.cell for seen in rollout.cells)]
        in_play_until = max(cell.steps for cell in cells)
        is_late = changes["frame"] > in_play_until
        self.history.note_play(changes[~is_late], (in_play_until - start.steps) // LOOK_FRAMES)
        self.history.note_values(changes[is_late])
        if self.exits.known_breaks.is_familiar(end.broke.ram):
            end.broke.is_familiar, end.failures = True, _FAILURES_OF_A_KNOWN_BREAK
            self.history.note_loss(changes[is_late])
        if lost_at - start.steps <= _DOOMED_FRAMES:  # or the front's doomed cells take its draws
            start.failures = min(2 * start.failures, _MOST_FAILURES)
        for cell in cells:
            cell.failures += _DANGER_FAILURES * max(1 - (lost_at - cell.steps) / _DANGER_FRAMES, 0)
        self._archive.visit(start, 0)

    def _take_play(self, start: StageCell, rollout: Rollout) -> None:
        if rollout.end:
            self._take_break(start, rollout, rollout.end.cell)
        else:
            self.history.note_play(rollout.changes, rollout.frames // LOOK_FRAMES)
        room, end = self._rooms.rooms[start.room], rollout.end and rollout.end.cell.broke
        room.lived_until = max(room.lived_until, end.at if end else rollout.last_frame)
        for known in filter(None, map(self._archive.get, rollout.passed)):
            self._archive.visit(known, _VISITS_FOR_PASSING)
        before = start
        for seen in filter(None, [*rollout.cells, rollout.end]):
            self._add(seen, before)
            before = seen.cell

    def farthest(self, count: int) -> list[StageCell]:
        """The quickest safe cell of each of the farthest blocks or gains, the farthest first."""
        cells = [cell for cell in self._archive if not cell.broke]
        cells.sort(key=lambda cell: (-cell.progress, cell.failures >= 1, cell.hits, cell.steps))
        best: dict[Hashable, StageCell] = {}
        for cell in cells:
            best.setdefault((cell.block, cell.gains), cell)
        return [*best.values()][:count]
