"""Get a greedy policy out of a loop, such as resting on a wall or holding a jump.

In training, random actions end such loops, so its values never learn what they cost.
"""

import random
import zlib
from collections import deque
from collections.abc import Mapping
from typing import Any

from retro_dqn.records.spaces import Action

# A loop is this many frames, of the last few, that were seen shortly before. A clock may tick.
_REPEATS, _LAST_STEPS, _REMEMBERED_STEPS = 28, 32, 64
# Where something else keeps moving, no frame repeats, but the action does.
_MOST_STEPS_OF_ONE_ACTION = 90
_LONGEST_ESCAPE_STEPS = 16  # enough for a high jump
_STEPS_BETWEEN_ESCAPES = 4  # in which the policy takes it from there


class LoopBreaker:
    """Follows one game's steps, and in a loop holds another action for a moment."""

    def __init__(self, actions: int, rng: random.Random) -> None:
        self._actions, self._rng = actions, rng
        self._frames: deque[int] = deque(maxlen=_REMEMBERED_STEPS)
        self._repeats: deque[bool] = deque(maxlen=_LAST_STEPS)
        self._action = self._steps_of_action = self._longest = 0
        self._escape = self._steps_left = 0

    def __call__(self, observation: Any, action: Action) -> Action:
        """The action to take in place of the policy's."""
        pixels = observation["pixels"] if isinstance(observation, Mapping) else observation
        frame, action = zlib.crc32(pixels[-1].tobytes()), int(action)
        self._repeats.append(frame in self._frames)
        self._frames.append(frame)
        self._steps_of_action = 1 + self._steps_of_action * (action == self._action)
        self._action = action
        is_held = self._steps_of_action > _MOST_STEPS_OF_ONE_ACTION
        if not any(self._repeats):
            self._longest = 0
        self._steps_left = max(self._steps_left - 1, 0)
        is_loop = is_held or sum(self._repeats) >= _REPEATS
        if is_loop and self._actions > 1 and not self._steps_left:
            # The first try is brief, as the policy may only be waiting.
            self._longest = min(2 * self._longest or 1, _LONGEST_ESCAPE_STEPS)
            self._escape = (action + self._rng.randrange(1, self._actions)) % self._actions
            self._steps_left = self._rng.randint(1, self._longest) + _STEPS_BETWEEN_ESCAPES
            self._steps_of_action = 0
        return self._escape if self._steps_left > _STEPS_BETWEEN_ESCAPES else action
