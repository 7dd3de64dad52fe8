"""How long after a fatal hit a game's `life` variable falls.

Many games count a death only when its animation is over, which is too late to show what caused it.
From the hit until then, no button changes the screen.
"""

import statistics
from collections import deque
from contextlib import suppress

from retro_dqn.envs.env import Env
from retro_dqn.envs.spec import GameSpec
from retro_dqn.experiments.control import Control, count_without_control
from retro_dqn.experiments.rollouts import all_actions, random_actions, rollout
from retro_dqn.experiments.tracer import Tracer

_LONGEST_DELAY_FRAMES = 480  # from a fatal hit until a game counts it
_SHORTEST_DELAY_FRAMES = 16  # a jump or a swing also ignores input for a moment
_RESPONSE_FRAMES = 8  # games take a few to show a press
_MOST_STEPS, _LOSSES = 1_500, 5  # of random play


def life_delay_steps(env: Env) -> int:
    """The median of a few lost lives in random play."""
    assert isinstance(env.spec, GameSpec)
    tracer, skip, delays = Tracer(env.retro_game.emulator), env.spec.env.frame_skip, list[int]()
    control = Control([all_actions(env.spec)], looks=[_RESPONSE_FRAMES])
    most = _LONGEST_DELAY_FRAMES // skip
    snapshots = deque[bytes](maxlen=most)

    def responds_before(steps: int) -> bool:
        return control.responds(tracer, snapshots[-steps])

    actions = random_actions(env.spec, _MOST_STEPS, steps_each=4)
    for snapshot, step in rollout(env, actions, tracer.snapshot, one_life=True):
        snapshots.append(snapshot)
        if step.life_lost:
            with suppress(IndexError):  # the player never had control
                delays.append(count_without_control(responds_before, most, stride=4))
            agree = len(delays) == 3 and (max(delays) - min(delays)) * skip < _SHORTEST_DELAY_FRAMES
            if agree or len(delays) == _LOSSES:
                break
        if step.life_lost or step.episode:
            snapshots.clear()
    median = statistics.median_low(delays or [0])
    return median if median * skip >= _SHORTEST_DELAY_FRAMES else 0
