"""Where training stalls, explore from the cells around that place, which all envs share.

Some of those lie before the last rewards, which may have led into a dead end. Once any env has
found the way past, its cells let all of them practise it.
"""

import random
from collections.abc import Iterable
from dataclasses import dataclass

from retro_dqn.archive.archive import Archive
from retro_dqn.envs.env import Trail
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.games.midgame import StartCell
from retro_dqn.envs.spec import Spec
from retro_dqn.records.steps import Episode, SavedState
from retro_dqn.starts.stored_cells import cells_from_state, state_of_cells

STALL_STEPS = 64  # after which an env that rewinds turns to the frontier
_TRY_STALL_STEPS = 32
_TRY_STEPS = 128  # enough to learn what the far side of an obstacle is worth
_MOST_BYTES = 32 << 20  # a few thousand cells, which each checkpoint holds


@dataclass
class _Obstacle:
    """Where one env has stalled."""

    progress: float
    room: int
    tries_left: int
    tried: StartCell | None = None


class Frontier:
    def __init__(self, spec: Spec, seed: int, cells: Iterable[StartCell] = ()) -> None:
        self._spec, self._obstacles = spec, dict[int, _Obstacle]()
        self.archive = Archive[StartCell](random.Random(seed), _MOST_BYTES)
        for cell in cells:
            self.archive.add(cell)

    def is_trying(self, env: int) -> bool:
        return env in self._obstacles

    def on_episode(self, env: int, episode: Episode, trail: Trail) -> None:
        """After a try, or an episode that has stalled."""
        obstacle = self._obstacles.get(env)
        if not obstacle:
            tries = self._spec.env.frontier_tries
            self._obstacles[env] = _Obstacle(trail.progress, trail.room, tries)
        elif obstacle.tried and trail.progress <= obstacle.progress and not episode.won:
            self.archive.fail(obstacle.tried)
        for cell in trail.cells:
            self.archive.add(cell)

    def start(self, env: int, seed: int) -> Start | None:
        """The env's next try, if it has one."""
        obstacle = self._obstacles.pop(env, None)
        if not (obstacle and obstacle.tries_left):
            return None
        if not (cell := self.archive.draw_near(obstacle.progress, obstacle.room)):
            return None
        obstacle.tried, obstacle.tries_left = cell, obstacle.tries_left - 1
        self._obstacles[env] = obstacle
        return Start(
            seed,
            cell.midgame,
            max_steps=_TRY_STEPS,
            stall_steps=_TRY_STALL_STEPS,
            is_logged=False,
            rewinds=True,
            keeps_cells=True,
            explores=True,
        )

    def metrics(self) -> dict[str, float]:
        if not len(self.archive):
            return {}
        furthest = max(cell.midgame.totals.corrected_return for cell in self.archive)
        return {"Frontier/cells": len(self.archive), "Frontier/highest_return": furthest}

    def state_dict(self) -> SavedState:
        return state_of_cells([(cell, self.archive.tries(cell)) for cell in self.archive])

    def load_state_dict(self, state: SavedState) -> None:
        if state:
            self.archive.restore(cells_from_state(state))
