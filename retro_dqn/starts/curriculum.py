"""Start episodes along demonstrations, moving backward as the agent succeeds.

Salimans and Chen (2018) move one start back from the end. Here each reward has a start of its
own, so that a short run is not spent on the end alone.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from retro_dqn.envs.games.game import Start
from retro_dqn.envs.games.midgame import StartCell
from retro_dqn.records.steps import Episode, SavedState
from retro_dqn.starts.demos import Demo

_LEAST_STEPS_TO_GOAL = 8  # a nearer reward takes no skill, so the next one is the goal
_SPARE_STEPS = 48  # beyond twice those that the demonstration took
_SUCCESS_RATE_MEMORY = 0.75
_OPEN_POINTS = 6  # before a reward, and before each point that is solved
_SOLVED_RATE = 0.3


@dataclass(frozen=True)
class _Point:
    cell: StartCell
    goal: float  # what the demonstration earns from here, in `steps`
    steps: int
    goal_at: tuple[int, int]  # the demonstration and the step that reach the goal


def _points(number: int, demo: Demo) -> Iterator[_Point]:
    returns = np.array(demo.returns)
    for taken, cell in demo.cells.items():
        earliest = min(taken + _LEAST_STEPS_TO_GOAL, len(returns) - 1)
        for later in np.flatnonzero(returns[earliest:] > returns[taken])[:1].tolist():
            end = earliest + later
            goal = returns[end] - returns[taken]
            yield _Point(cell, goal, end - taken, (number, end))


class Curriculum:
    def __init__(self, demos: Sequence[Demo]) -> None:
        self._points = [p for number, demo in enumerate(demos) for p in _points(number, demo)]
        last = {point.goal_at: index for index, point in enumerate(self._points)}
        # How many later points lead to each one's reward.
        self._ahead = np.array([last[p.goal_at] - index for index, p in enumerate(self._points)])
        self._success = np.zeros(len(self._points))
        self._playing: dict[int, int] = {}

    def __len__(self) -> int:
        return len(self._points)

    def start(self, env: int, seed: int) -> Start:
        """Mostly where the agent fails, and there early, since the true start needs that first."""
        is_solved = self._success >= _SOLVED_RATE
        is_open = is_solved | (self._ahead < _OPEN_POINTS)
        for distance in range(1, _OPEN_POINTS + 1):
            is_open |= np.roll(is_solved, -distance)
        failing = is_open * (1 - self._success) ** 2
        weights = (failing + 0.01 * is_open) / (1 + np.cumsum(failing))
        (index,) = random.Random(seed).choices(range(len(weights)), weights.tolist())
        self._playing[env], point = index, self._points[index]
        steps = 2 * point.steps + _SPARE_STEPS
        return Start(seed, point.cell.midgame, max_steps=steps, is_logged=False)

    def on_episode(self, env: int, episode: Episode) -> None:
        index = self._playing[env]
        has_reached = episode.corrected_return >= self._points[index].goal - 1e-6
        self._success[index] += (1 - _SUCCESS_RATE_MEMORY) * (has_reached - self._success[index])

    def metrics(self) -> dict[str, float]:
        solved = self._success >= _SOLVED_RATE
        return {"Demos/starts_solved": float(solved.mean())} if self._playing else {}

    def state_dict(self) -> SavedState:
        return {"success": self._success.tolist()}

    def load_state_dict(self, state: SavedState) -> None:
        self._success[:] = state["success"]
