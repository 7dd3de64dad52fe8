"""Where a break has led: back to a known place, as a death does, to a new room, or to a stage."""

from collections.abc import Sequence

import numpy as np

from retro_dqn.experiments.numbers import Place
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.stages import odometer
from retro_dqn.stages.cells import StageCell
from retro_dqn.stages.known_breaks import KnownBreaks
from retro_dqn.stages.level_number import find_level_number, likely_offsets, ram_of
from retro_dqn.stages.ram_history import RamHistory
from retro_dqn.stages.rollout import Rollout, Sighted
from retro_dqn.stages.rooms import Room, Rooms, View
from retro_dqn.stages.scenery import Picture, find_alike
from retro_dqn.stages.survey import Survey

_LEAST_BREAK_FRAMES = 128  # between two stages, where no number tells; a door's is shorter
_TRIAL_FRAMES = 5_000  # in a new room, with no way back, make it a stage
_LEAST_LIVED_FRAMES = 150  # a player who is doomed sooner could not have gone back


class Exits:
    """`earlier` shows the starts of the stages before this one, to which a game over leads.

    `level` is the level's number, once that is found. `frames` were spent on finding it.
    """

    def __init__(
        self,
        pool: TracerPool,
        survey: Survey,
        start: Sighted,
        earlier: Sequence[Picture],
        level: Place | None,
        known_breaks: KnownBreaks,
    ) -> None:
        self._pool, self._survey, self._start, self._earlier = pool, survey, start.cell, earlier
        self.rooms, self.level, self.frames = Rooms(), level, 0
        self.rooms.add_room(Room(start.cell))
        self.known_breaks = known_breaks
        self._start_ram = pool.call(ram_of, start.cell.snapshot)
        self._is_tried = np.zeros(len(pool.addresses), bool)

    def _levels_passed(self, cell: StageCell, history: RamHistory) -> int | None:
        """By the level's number, which it looks for while none is known."""
        pool, ram = self._pool, self._pool.call(ram_of, cell.snapshot)
        if not self.level:
            is_steady = history.is_one_way & (history.values <= 1)
            offsets = likely_offsets(self._start_ram, ram, is_steady & ~self._is_tried)
            self._is_tried[offsets] = True
            self.level, frames = find_level_number(pool, self._start, cell, offsets)
            self.frames += frames
        if not self.level:
            return None
        offset = np.searchsorted(pool.addresses, self.level.address)
        return int(ram[offset]) - int(self._start_ram[offset])

    def _put_near(self, view: View, seen: Sighted) -> None:
        gauges = self._survey.gauges
        pixels = odometer.moved(gauges, view.gauge_values, seen.gauge_values)
        seen.cell.room = view.room
        seen.cell.position = odometer.shifted(gauges, view.position, pixels)

    def _go_on_from(self, before: StageCell, rollout: Rollout, history: RamHistory) -> bool:
        assert rollout.end and before.broke
        seen, rooms, views = rollout.end, self.rooms.rooms, [*self.rooms.views.values()]
        known = [*(view.picture for view in views), *self._earlier]
        alike = find_alike([seen.picture, *rollout.later], known)
        has_died = seen.cell.life < before.life
        is_plainly_back = alike is not None and (has_died or before.broke.was_hit)
        levels = None if is_plainly_back else self._levels_passed(seen.cell, history)
        # Two levels may look much alike.
        is_a_later_level = (levels or 0) > max(room.levels for room in rooms)
        if is_a_later_level or (alike is None and not (has_died or before.broke.was_hit)):
            is_long = seen.cell.steps - before.steps >= _LEAST_BREAK_FRAMES
            may_be_a_stage = is_long if levels is None else levels != rooms[before.room].levels
            self.rooms.add_room(Room(seen.cell, before.steps, levels or 0, may_be_a_stage))
            return True
        if alike is None or alike >= len(views):
            return False
        view = views[alike]
        if not rollout.has_pressed:  # or it may be a new game, after a game over
            for room in rooms[view.room + 1 : before.room + 1]:
                room.may_be_a_stage = False
        if view.room != before.room or rollout.has_cut:
            self._put_near(view, seen)
        return not has_died and (view.room != before.room or not rollout.has_cut)

    def locate(self, before: StageCell, rollout: Rollout, history: RamHistory) -> bool:
        """Give the end of a break its room and position, and say whether play goes on there."""
        assert before.broke
        end = rollout.end
        goes_on = end is not None and self._go_on_from(before, rollout, history)
        outcome = "no play" if not end else end.cell.room if goes_on else "a death"
        self.known_breaks.note(outcome, before.broke.ram)
        return goes_on

    @property
    def next_stage(self) -> Room | None:
        """The first room of it, once that has stood its trial."""
        rooms = self.rooms.rooms
        for number, room in enumerate(rooms):
            is_tried = sum(later.frames for later in rooms[number:]) >= _TRIAL_FRAMES
            lived = max(later.lived_until for later in rooms[number:]) - room.first.steps
            is_tried &= room.has_tried_back and lived >= _LEAST_LIVED_FRAMES
            if room.may_be_a_stage and is_tried:
                return room
        return None
