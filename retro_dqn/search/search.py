"""The search: explore from chosen cells on all cores, and keep the best that replays."""

import logging
import math
import random
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import cycle
from typing import Any

from retro_dqn.archive.archive import MOST_BYTES, Archive
from retro_dqn.emulation.probe import seconds_for
from retro_dqn.envs.spec import GameSpec
from retro_dqn.envs.vector.vector_env import EPISODES_PER_LEAKING_ENV
from retro_dqn.errors import EnvFailure
from retro_dqn.search.cells import SearchCell
from retro_dqn.search.rollout import MOST_STEPS, explore, replay, started_env
from retro_dqn.system.machine import usable_cores
from retro_dqn.workers.pool import Job, WorkerPool

log = logging.getLogger("retro_dqn")

# A set number of rollouts is planned ahead and taken in order, so the cores change nothing. Few
# follow the front most closely, and a long search goes on to plan enough for many cores.
_FEWEST_PLANNED = 6
_MOST_PLANNED = 64
_STEPS_FOR_ONE_MORE = 10_000
# A hit counts as this many failures of the cell just before it, and as none this many steps before.
_DANGER_FAILURES = 4
_DANGER_STEPS = 32
_FIRST_CHECK_STEPS = 2_000


@dataclass
class SearchState:
    """`best` has been replayed from the start only once the search has ended."""

    best: SearchCell = field(default_factory=SearchCell)
    steps: int = 0
    cells: int = 0
    # Episodes that ended with no win, although no hit ended them.
    unexplained_endings: int = 0


class Search:
    def __init__(
        self,
        spec: GameSpec,
        seed: int,
        challenge: str | None = None,
        workers: int | None = None,
        most_bytes: int = MOST_BYTES,
    ) -> None:
        """`spec` has one start state, and nothing random."""
        self._spec, self._challenge, self._rng = spec, challenge, random.Random(seed)
        # Two for each core, so that one works while the other's results are read.
        self._workers = min(workers or 2 * usable_cores(), _MOST_PLANNED)
        self._most_bytes, self._snapshots = most_bytes, True
        self.state, self._checked = SearchState(), SearchCell()
        self._begin_archive([])

    def _begin_archive(self, cells: list[SearchCell]) -> None:
        self._archive = Archive[SearchCell](self._rng, self._most_bytes)
        self._planned: deque[tuple[SearchCell, Job]] = deque()
        self.state.best = self._checked
        self._narrow()
        for cell in (SearchCell(), *cells):
            self._take(cell)

    def _rank(self, cell: SearchCell) -> tuple[float, ...]:
        if not cell.won:
            return 0, cell.progress, -cell.hits, -cell.steps
        if self._challenge == "no-hit":
            return 1, -cell.hits, -cell.steps
        return 1, -cell.steps, -cell.hits

    def _take(self, cell: SearchCell) -> None:
        if self._rank(cell) > self._rank(self.state.best) or not self.state.best.steps:
            self.state.best = cell
        if not cell.ended:
            self._archive.add(cell)

    def _narrow(self) -> None:
        """After a win, keep only the cells from which it can be beaten."""
        best = self._checked
        if best.won and self._challenge == "no-hit" and best.hits:
            self._archive.limit(hits=best.hits - 1)
        elif best.won and self._challenge == "fastest":
            self._archive.limit(steps=best.steps - 1)

    @property
    def is_finished(self) -> bool:
        best = self._checked
        can_improve = self._challenge == "fastest" or (self._challenge == "no-hit" and best.hits)
        return bool(best.won and not can_improve)

    def _job(self, worker: int, steps: int, function: Callable[..., Any], *args: Any) -> Job:
        seconds = seconds_for((steps + MOST_STEPS) * self._spec.env.frame_skip)
        return Job(function, args, seconds, worker)

    def _check_best(self, pool: WorkerPool) -> None:
        """Some cores and Lua scripts do not restore exactly. Then no snapshot is used again."""
        best = self.state.best
        if best is self._checked:
            return
        job = pool.submit(self._job(self._workers, best.steps, replay, best.actions))
        cells = pool.result(job) or [SearchCell()]
        self.state.steps += cells[-1].steps
        self._checked = max([*cells, self._checked], key=lambda c: (c.steps > 0, *self._rank(c)))
        if self._rank(self._checked) >= self._rank(best) or not self._snapshots:
            self.state.best = self._checked
            return self._narrow()
        self._say_why_no_snapshots()
        self._snapshots = False
        self._begin_archive(cells)

    def _say_why_no_snapshots(self) -> None:
        game = self._spec.integration
        so = "so the search replays from the start instead, which is far slower."
        if reason := self._spec.why_script_is_not_restored:
            scripts = ", ".join(path.name for path in game.scripts)
            log.info(
                "No snapshot holds what the script %s remembers, since it %s, %s",
                scripts,
                reason,
                so,
            )
        else:
            log.warning("This game plays on differently from a snapshot, %s", so)

    def run(self, keep_going: Callable[[SearchState], bool]) -> SearchState:
        try:
            self._explore(keep_going)
        except EnvFailure as failure:
            if not self.state.best.steps:
                raise
            log.warning("%s The search ends here, with its best so far.", failure)
            return self.state
        self.state.best = self._checked
        return self.state

    def _explore(self, keep_going: Callable[[SearchState], bool]) -> None:
        lifetime = EPISODES_PER_LEAKING_ENV if self._spec.leaks_memory else math.inf
        # Workers take turns, so that a seed repeats also where a snapshot misses some state.
        check_at, turns = _FIRST_CHECK_STEPS, cycle(range(self._workers))
        with WorkerPool(
            self._workers + 1,
            started_env,
            self._spec,
            jobs_per_worker=lifetime,
            retries_crashes=True,
        ) as pool:
            while not self.is_finished and keep_going(self.state):
                ahead = _FEWEST_PLANNED + self.state.steps // _STEPS_FOR_ONE_MORE
                while len(self._planned) < min(ahead, _MOST_PLANNED):
                    cell, seed = self._archive.draw(), self._rng.getrandbits(63)
                    args = replace(cell), seed, self._archive.tries(cell), self._snapshots
                    job = self._job(next(turns), cell.steps, explore, *args)
                    self._planned.append((cell, pool.submit(job)))
                start, job = self._planned.popleft()
                self._collect(start, *pool.result(job))
                if self.state.best.won or self.state.steps >= check_at:
                    check_at = 2 * self.state.steps
                    self._check_best(pool)
            self._check_best(pool)

    def _collect(self, start: SearchCell, cells: list[SearchCell], steps: int) -> None:
        last, state = cells[-1], self.state
        self._note_danger(start, cells)
        for cell in cells:
            self._take(cell)
        state.steps, state.cells = state.steps + steps, len(self._archive)
        at_cap = last.steps >= self._spec.env.max_steps
        state.unexplained_endings += last.won is False and last.hits == start.hits and not at_cap

    def _note_danger(self, start: SearchCell, cells: list[SearchCell]) -> None:
        """Reward often comes easiest in a corner with no way out, or after a death is certain."""
        last = cells[-1]
        if last.hits > start.hits or (last.ended and not last.won):
            for cell in (start, *cells[:-1]):
                nearness = max(1 - (last.steps - cell.steps) / _DANGER_STEPS, 0)
                cell.failures += _DANGER_FAILURES * nearness
            self._archive.visit(start, 0)
