"""From a demonstration's snapshots to its route."""

from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np

from retro_dqn.envs.env import Env
from retro_dqn.envs.route import Route, RouteFollower, without_loops
from retro_dqn.envs.spec import GameSpec
from retro_dqn.experiments.control import outcomes
from retro_dqn.experiments.rollouts import all_actions
from retro_dqn.experiments.tracer import Tracer
from retro_dqn.integration.state import Snapshot

_LEAST_STEPS_WITHOUT_REWARD = 100  # a discount of 0.99 reaches across fewer
_TRIED_SNAPSHOTS, _TRIED_STEPS = 24, 3  # along the demonstration, and from each
_LEAST_VALUES, _LEAST_SMOOTHNESS = 12, 0.8  # of a position, unlike a flag or an animation
_MOST_ADDRESSES = 4  # the player's x and y, and the camera's


def _responding_offsets(tracer: Tracer, spec: GameSpec, snapshots: list[Snapshot]) -> np.ndarray:
    """Bytes that differ with the action a moment later, at a quarter of the snapshots or more."""
    actions, looks = all_actions(spec), [_TRIED_STEPS * spec.env.frame_skip]
    differs = [
        np.ptp([*outcomes(tracer, snapshot.data, actions, tracer.ram, looks)], axis=(0, 1)) > 0
        for snapshot in snapshots[:: max(len(snapshots) // _TRIED_SNAPSHOTS, 1)]
    ]
    return np.flatnonzero(np.mean(differs, axis=0) >= 0.25)


def _smoothness(series: np.ndarray) -> float:
    """Near 1 for a position, and near 0 for an animation or a button's bit."""
    if len(np.unique(series)) < _LEAST_VALUES:
        return 0.0
    return float(1 - np.mean(np.diff(series) ** 2) / (2 * series.var()))


def find_route(
    env: Env, snapshots: Mapping[int, Snapshot], returns: Sequence[float], bonus: float
) -> tuple[Route, dict[int, float]] | None:
    """With the demonstration's bonuses, which like `snapshots` and `returns` are by step.

    None where rewards come often enough, or where no position responds to input.
    """
    most = np.maximum.accumulate(returns).tolist()
    stretches = {earned: [*taken] for earned, taken in groupby(snapshots, most.__getitem__)}
    sparse = {
        earned: taken
        for earned, taken in stretches.items()
        if taken[-1] - taken[0] >= _LEAST_STEPS_WITHOUT_REWARD and earned < most[-1]
    }
    if not sparse:
        return None
    assert isinstance(env.spec, GameSpec)
    tracer, positions = Tracer(env.retro_game.emulator), {}
    offsets = _responding_offsets(tracer, env.spec, [*snapshots.values()])
    for taken, snapshot in snapshots.items():
        tracer.restore(snapshot.data)
        positions[taken] = tracer.ram()[offsets].astype(float)
    table = np.array([*positions.values()])
    smoothness = np.array([*map(_smoothness, table.T)])
    best = np.argsort(-smoothness, kind="stable")[:_MOST_ADDRESSES]
    if not len(best := best[smoothness[best] >= _LEAST_SMOOTHNESS]):
        return None
    moves = np.abs(np.diff(table[:, best], axis=0)).T
    strides = np.array([np.median(move[move > 0]) for move in moves])
    waypoints = [
        without_loops(
            np.array([positions[t][best] for t in sparse.get(earned, taken[:1])]), strides
        )
        for earned, taken in stretches.items()
    ]
    route = Route(tracer.addresses[offsets[best]].tolist(), strides, [*stretches], waypoints, bonus)
    follower = RouteFollower(route, table[0, best], 0)
    return route, {t: follower.bonus(at[best], returns[t]) for t, at in positions.items()}
