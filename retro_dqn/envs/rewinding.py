"""Practise what goes wrong: after most lost lives, go back to a moment shortly before.

The steps then go to the attacks that still land, and none to a death screen.
"""

import math
import random
from collections import deque
from collections.abc import Callable, Collection

from retro_dqn.envs.games.game import Start
from retro_dqn.envs.games.midgame import Midgame
from retro_dqn.envs.shares import share_of
from retro_dqn.envs.spec import GameSpec, Spec

_STEPS_BETWEEN_SNAPSHOTS = 4
# Counted from the last moment at which the player had control.
_FEWEST_SNAPSHOTS_BACK, _MOST_SNAPSHOTS_BACK = 2, 8
# The other losses stand, so that no env stays at one that it cannot avoid.
_REWIND_PROBABILITY = 0.9


def why_no_rewinding(spec: Spec) -> str | None:
    if not isinstance(spec, GameSpec):
        return f"{spec.name} has no snapshots"
    if not spec.life_name:
        return f"{spec.name} names no 'life' variable"
    if spec.integration.scenario.uses_lua:
        return "no snapshot holds the state of a Lua script"
    return None


def rewinding_envs(spec: Spec, count: int, taken: Collection[int]) -> list[int]:
    """Their share of the envs that are not `taken`."""
    share = 0 if why_no_rewinding(spec) else spec.env.rewind_share
    return share_of([env for env in range(count) if env not in taken], share)


class Rewinder:
    def __init__(self, midgame: Callable[[], Midgame], delay_steps: int, seed: int) -> None:
        self._midgame, self._rng = midgame, random.Random(f"rewinding {seed}")
        self._delay = math.ceil(delay_steps / _STEPS_BETWEEN_SNAPSHOTS)
        self._starts: deque[Start] = deque(maxlen=self._delay + 3 * _MOST_SNAPSHOTS_BACK)
        self._is_going_back = False

    def next_start(self, fresh: Start) -> Start:
        if self._is_going_back:
            self._is_going_back = False
            return self._starts[-1]
        self._starts.clear()
        return fresh

    def goes_back(self, steps: int, earned: float, life_lost: bool) -> bool:
        """After each step: whether the episode ends here, to start again from a snapshot."""
        if life_lost and self._starts and self._rng.random() < _REWIND_PROBABILITY:
            back = self._delay + self._rng.randint(_FEWEST_SNAPSHOTS_BACK, _MOST_SNAPSHOTS_BACK)
            for _ in range(min(back, len(self._starts)) - 1):
                self._starts.pop()
            self._is_going_back = True
        elif steps % _STEPS_BETWEEN_SNAPSHOTS == 0:
            self._starts.append(Start(state=self._midgame(), earned=earned))
        return self._is_going_back
