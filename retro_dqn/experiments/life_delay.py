"""How long after a fatal hit a game's `life` variable falls.

Many games count a death only when its animation is over, which is too late to show what caused it.
From the hit until then, no button changes the screen.
"""

import random
import statistics
from collections import deque
from collections.abc import Sequence

from retro_dqn.envs.env import Env
from retro_dqn.envs.games.game import Start
from retro_dqn.integration.state import Snapshot

_MOST_STEPS, _LOSSES = 1_500, 5
_LONGEST_DELAY_FRAMES = 480
_STEPS_PER_ACTION = 4
_PROBE_FRAMES = 8  # games take a few to show a press
_SHORTEST_DELAY_FRAMES = 16  # a jump or a swing also ignores the pad for a moment


class LifeDelayProbe(Env):
    """Runs in a worker process."""

    def _has_control(self, snapshot: Snapshot) -> bool:
        game, screens = self.retro_game, set()
        for action in range(len(self.spec.action_names)):
            game.emulator.restore(snapshot)
            game.pad.restart()
            for _ in range(_PROBE_FRAMES):
                game.emulator.press(game.pad.next_frame(action))
                game.emulator.run_frame()
            screens.add(game.screen().tobytes())
            if len(screens) > 1:
                return True
        return False

    def _steps_without_control(self, snapshots: Sequence[Snapshot], at_most: int) -> int | None:
        """Before a loss. None if the player never had any."""
        steps, stride = 0, 4
        while stride:
            further = min(steps + stride, at_most)
            if further > len(snapshots):
                return None
            if further == steps or self._has_control(snapshots[-further]):
                stride //= 2
            else:
                steps = further
        return steps

    def delay_steps(self) -> int:
        """The median of a few losses in random play, with fixed seeds so that it repeats."""
        skip, rng, delays = self.spec.env.frame_skip, random.Random(0), list[int]()
        snapshots: deque[Snapshot] = deque(maxlen=_LONGEST_DELAY_FRAMES // skip + 4)
        self.reset(Start(0))
        for number in range(_MOST_STEPS):
            if number % _STEPS_PER_ACTION == 0:
                action = self.spec.action_space.sample(rng)
            snapshots.append(self.retro_game.snapshot())
            step = self.step(action)[1]
            if step.life_lost:
                delay = self._steps_without_control(snapshots, _LONGEST_DELAY_FRAMES // skip)
                delays += [] if delay is None else [delay]
                if len(delays) == _LOSSES or _is_settled(delays, skip):
                    break
            if step.life_lost or step.episode:
                snapshots.clear()
                self.reset(Start())
        median = statistics.median_low(delays or [0])
        return median if median * skip >= _SHORTEST_DELAY_FRAMES else 0


def _is_settled(delays: Sequence[int], skip: int) -> bool:
    """Whether the first three agree, so that two more would change little."""
    return len(delays) == 3 and (max(delays) - min(delays)) * skip < _SHORTEST_DELAY_FRAMES
