"""The search: explore from chosen cells on all cores, and keep the best that replays."""

import logging
import random
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from retro_dqn.envs.games.game import Start
from retro_dqn.envs.spec import GameSpec
from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.errors import EnvFailure
from retro_dqn.search.archive import MOST_BYTES, Archive
from retro_dqn.search.cells import Cell
from retro_dqn.search.rollout import explore, replay
from retro_dqn.system.machine import usable_cores
from retro_dqn.workers.process import WorkerLost
from retro_dqn.workers.restarts import Restarts

log = logging.getLogger("retro_dqn")

# A set number of rollouts is planned ahead and taken in order, so the cores change nothing. Few
# follow the front most closely, and a long search goes on to plan enough for many cores.
_FEWEST_PLANNED, _MOST_PLANNED, _STEPS_FOR_ONE_MORE = 6, 64, 10_000
_DANGER_STEPS, _DANGER_VISITS = 32, 4
_FIRST_CHECK_STEPS = 2_000
_SECONDS_PER_STEP = 0.05  # a replay that is slower has hung

Job = tuple[Any, ...]  # a function of an env, and its further arguments


@dataclass
class SearchState:
    """`best` has been replayed from the start only once the search has ended."""

    best: Cell = field(default_factory=Cell)
    steps: int = 0
    cells: int = 0
    # Episodes that ended with no win, although no hit ended them.
    unexplained_endings: int = 0


def _result(envs: VectorEnv, env: int, job: Job, steps: int) -> Any:
    """A job whose worker was lost is done again, so the search goes as it would have."""
    while True:
        try:
            return envs.result(env, 30 + _SECONDS_PER_STEP * steps)
        except WorkerLost as lost:
            envs.restart(env, lost)
            envs.reset({env: Start(0)})
            envs.submit(env, *job)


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
        self.state, self._checked = SearchState(), Cell()
        self._begin_archive([])

    def _begin_archive(self, cells: list[Cell]) -> None:
        self._archive = Archive(self._rng, self._most_bytes)
        self._planned: deque[tuple[Cell, int, int]] = deque()
        self.state.best = self._checked
        self._narrow()
        for cell in (Cell(), *cells):
            self._take(cell)

    def _rank(self, cell: Cell) -> tuple[float, ...]:
        if not cell.won:
            return 0, cell.progress, -cell.hits, -cell.steps
        if self._challenge == "no-hit":
            return 1, -cell.hits, -cell.steps
        return 1, -cell.steps, -cell.hits

    def _take(self, cell: Cell) -> None:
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

    def _check_best(self, envs: VectorEnv, env: int) -> None:
        """Some cores, and Lua's globals, do not restore exactly. Then no snapshot is used again."""
        best = self.state.best
        if best is self._checked:
            return
        job = (replay, best.actions)
        envs.reset({env: Start(0)})
        envs.submit(env, *job)
        cells = _result(envs, env, job, best.steps) or [Cell()]
        self.state.steps += cells[-1].steps
        self._checked = max([*cells, self._checked], key=lambda c: (c.steps > 0, *self._rank(c)))
        if self._rank(self._checked) >= self._rank(best) or not self._snapshots:
            self.state.best = self._checked
            return self._narrow()
        log.warning(
            "This game plays on differently from a snapshot, so the search replays from the "
            "start instead, which is far slower."
        )
        self._snapshots = False
        self._begin_archive(cells)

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
        with VectorEnv(self._spec, self._workers + 1, restarts=Restarts()) as envs:
            envs.reset(dict.fromkeys(range(len(envs)), Start(0)))
            check_at, idle = _FIRST_CHECK_STEPS, deque(range(self._workers))
            busy: deque[tuple[int, Cell, Job]] = deque()
            while not self.is_finished and keep_going(self.state):
                ahead = min(
                    _FEWEST_PLANNED + self.state.steps // _STEPS_FOR_ONE_MORE, _MOST_PLANNED
                )
                while len(self._planned) + len(busy) < ahead:
                    self._planned.append((*self._archive.choose(), self._rng.getrandbits(63)))
                while idle and self._planned:
                    (cell, tries, seed), env = self._planned.popleft(), idle.popleft()
                    if not cell.snapshot:
                        envs.reset({env: Start(0)})
                    job: Job = (explore, replace(cell), seed, tries, self._snapshots)
                    envs.submit(env, *job)
                    busy.append((env, cell, job))
                self._collect(envs, *busy[0])
                idle.append(busy.popleft()[0])
                if self.state.best.won or self.state.steps >= check_at:
                    check_at, had_snapshots = 2 * self.state.steps, self._snapshots
                    self._check_best(envs, self._workers)
                    if self._snapshots != had_snapshots:  # their results are dropped unread
                        idle, busy = deque(range(self._workers)), deque()
            self._check_best(envs, self._workers)

    def _collect(self, envs: VectorEnv, env: int, start: Cell, job: Job) -> None:
        cells, steps = _result(envs, env, job, start.steps)
        last, state = cells[-1], self.state
        self._note_danger(start, cells)
        for cell in cells:
            self._take(cell)
        state.steps, state.cells = state.steps + steps, len(self._archive)
        at_cap = last.steps >= self._spec.env.max_steps
        state.unexplained_endings += last.won is False and last.hits == start.hits and not at_cap

    def _note_danger(self, start: Cell, cells: list[Cell]) -> None:
        """Reward often comes easiest in a corner with no way out, or after a death is certain."""
        last = cells[-1]
        if last.hits > start.hits or (last.ended and not last.won):
            for cell in (start, *cells[:-1]):
                nearness = max(1 - (last.steps - cell.steps) / _DANGER_STEPS, 0)
                cell.danger += _DANGER_VISITS * nearness
            self._archive.visit(start, 0)
