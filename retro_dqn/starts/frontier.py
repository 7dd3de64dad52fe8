"""Where no reward comes for long, search on from the places that were reached since the last.

As in Go-Explore (Ecoffet et al., 2021), play goes back to the place that was tried least. The agent
explores from there, and learns from those steps as from any others.
"""

import random
from collections.abc import Hashable

from retro_dqn.envs.games.game import Start

# Play has stalled after this many times the mean wait for a reward or a penalty.
_MEAN_WAITS, _LEAST_WAIT_STEPS = 3, 100
_STEPS_FOR_EACH_TRY, _MOST_WAIT_STEPS = 32, 4_000
_MOST_PLACES = 64  # each holds a snapshot


class Frontier:
    def __init__(self, rng: random.Random) -> None:
        self._rng = rng
        self._starts: dict[Hashable, Start] = {}
        self._visits: dict[Hashable, int] = {}
        self._reward, self._steps, self._events, self._waited = 0.0, 0, 0, 0

    def clear(self) -> None:
        self._starts.clear()
        self._visits.clear()
        self._waited = 0

    def note(self, place: Hashable, start: Start) -> None:
        if place not in self._starts and len(self._starts) == _MOST_PLACES:
            del self._starts[max(self._starts, key=self._visits.__getitem__)]
        self._starts.setdefault(place, start)
        self._visits[place] = self._visits.get(place, 0) + 1

    def after_step(self, reward: float) -> Start | None:
        """Where to go on from, if play has stalled. In the end, that is the true start."""
        self._steps, self._waited = self._steps + 1, self._waited + 1
        if reward != self._reward:  # a reward for time is no event
            self._events += 1
            self.clear()
        self._reward = reward
        usual = _MEAN_WAITS * (self._steps - self._waited) / max(self._events, 1)
        has_stalled = self._waited > max(usual, _LEAST_WAIT_STEPS) and self._starts
        if not has_stalled or self._waited % _STEPS_FOR_EACH_TRY:
            return None
        if self._waited > _MOST_WAIT_STEPS:
            self.clear()
            return Start()
        places = list(self._starts)
        (place,) = self._rng.choices(places, [self._visits[place] ** -2 for place in places])
        self._visits[place] += 1
        return self._starts[place]
