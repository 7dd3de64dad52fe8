"""From a demonstration's snapshots to its route."""

from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np

from retro_dqn.envs.env import Env
from retro_dqn.envs.games.midgame import StartCell
from retro_dqn.envs.games.retro_game import RetroGame
from retro_dqn.envs.route import Route, RouteFollower, without_loops
from retro_dqn.envs.spec import GameSpec
from retro_dqn.experiments.control import outcomes
from retro_dqn.experiments.rollouts import all_actions
from retro_dqn.experiments.tracer import Tracer

_LEAST_STEPS_WITHOUT_REWARD = 100  # a discount of 0.99 reaches across fewer
_TRIED_SNAPSHOTS, _TRIED_STEPS = 24, 3  # along the demonstration, and from each
_LEAST_VALUES, _LEAST_SMOOTHNESS = 12, 0.8  # of a position, unlike a flag or an animation
_MOST_ADDRESSES = 4  # the player's x and y, and the camera's


def _responding_offsets(
    tracer: Tracer, game: RetroGame, spec: GameSpec, cells: list[StartCell]
) -> np.ndarray:
    """Bytes that differ with the action a moment later, at a quarter of the cells or more."""
    actions, looks, differs = all_actions(spec), [_TRIED_STEPS * spec.env.frame_skip], []
    for cell in cells[:: max(len(cells) // _TRIED_SNAPSHOTS, 1)]:
        game.resume(cell.midgame)
        rams = [*outcomes(tracer, tracer.snapshot(), actions, tracer.ram, looks)]
        differs.append(np.ptp(rams, axis=(0, 1)) > 0)
    return np.flatnonzero(np.mean(differs, axis=0) >= 0.25)


def _smoothness(series: np.ndarray) -> float:
    """Near 1 for a position, and near 0 for an animation or a button's bit."""
    if len(np.unique(series)) < _LEAST_VALUES:
        return 0.0
    return float(1 - np.mean(np.diff(series) ** 2) / (2 * series.var()))


def find_route(
    env: Env, cells: Mapping[int, StartCell], returns: Sequence[float], bonus: float
) -> tuple[Route, dict[int, float]] | None:
    """With the demonstration's bonuses, which like `cells` and `returns` are by step.

    None where rewards come often enough, or where no position responds to input.
    """
    most = np.maximum.accumulate(returns).tolist()
    stretches = {earned: [*taken] for earned, taken in groupby(cells, most.__getitem__)}
    sparse = {
        earned: taken
        for earned, taken in stretches.items()
        if taken[-1] - taken[0] >= _LEAST_STEPS_WITHOUT_REWARD and earned < most[-1]
    }
    if not sparse:
        return None
    assert isinstance(env.spec, GameSpec)
    tracer, positions = Tracer(env.retro_game.emulator), {}
    offsets = _responding_offsets(tracer, env.retro_game, env.spec, [*cells.values()])
    for taken, cell in cells.items():
        env.retro_game.resume(cell.midgame)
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
