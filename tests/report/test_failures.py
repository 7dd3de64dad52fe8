"""Which games have stalled."""

from types import SimpleNamespace

import numpy as np
import pytest

from retro_dqn.envs.stalls import StallCounter
from retro_dqn.records.steps import Episode
from retro_dqn.report.failures import Failure, group_failures, stalled_after

WALK = [1] * 100


@pytest.mark.parametrize(
    ("rewards", "ending", "expected"),
    [
        (WALK + [0] * 400, "step_cap", 100),
        (WALK + [0] * 400, "lost", 100),  # something killed it at the wall
        (WALK + [-1, 1] * 200, "step_cap", 100),  # it paces there
        (WALK + [-0.1] * 4000, "step_cap", 100),  # a script's cost for time
        ([0] * 400, "step_cap", 0),
        (WALK + [0] * 100, "step_cap", None),
        (WALK + [0] * 400, "won", None),
        ([0] * 400, "lost", None),
        ([1] + ([0] * 40 + [-1]) * 21, "done", None),  # a match that is being lost
        (([0] * 199 + [1]) * 4 + [0] * 199, "done", None),  # rewards that are far apart
    ],
)
def test_a_stall_is_a_long_end_with_no_headway(rewards, ending, expected):
    returns, gains = np.cumsum(rewards), np.greater(rewards, 0)
    counter = StallCounter(SimpleNamespace(has_scenes=False))
    for has_gained, progress in zip(gains, returns, strict=True):
        counter.after_step(has_gained, progress)
    episode = Episode(returns[-1], len(rewards), ending, ending == "won")
    record = {"returns": returns, "gains": gains, "stalled_steps": [counter.steps]}
    assert (
        stalled_after(SimpleNamespace(episode=episode, length=len(rewards), **record)) == expected
    )


def test_the_stall_that_is_shown_is_at_the_wall_where_most_games_stop():
    def stall(number, step, earned):
        game = SimpleNamespace(number=number, returns=[earned] * (step + 1))
        return Failure("stall", game, step)

    (place,) = group_failures([stall(0, 5, 10), stall(1, 30, 25), stall(2, 20, 25)], [])
    assert (place.failures[0].raw_return, place.failures[0].step) == (25, 20)
