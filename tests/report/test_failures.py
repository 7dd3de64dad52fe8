"""Which games have stalled."""

import numpy as np
import pytest

from retro_dqn.records.steps import Episode
from retro_dqn.report.failures import Failure, group_failures, stalled_after
from retro_dqn.training.evaluation import Rollout
from retro_dqn.training.recording import RecordedGame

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
    returns, gains = np.cumsum(rewards).tolist(), np.flatnonzero(np.greater(rewards, 0))
    episode = Episode(returns[-1], len(rewards), ending, ending == "won")
    rollout = Rollout(0, None, last_gain_step=gains.max(initial=-1) + 1, episode=episode)
    assert stalled_after(RecordedGame(None, rollout, returns, progress=returns)) == expected


def test_the_stall_that_is_shown_is_at_the_wall_where_most_games_stop():
    def stall(number, step, earned):
        game = RecordedGame(None, Rollout(number, None), [earned] * (step + 1))
        return Failure("stall", game, step)

    (place,) = group_failures([stall(0, 5, 10), stall(1, 30, 25), stall(2, 20, 25)], [])
    assert (place.failures[0].raw_return, place.failures[0].step) == (25, 20)
