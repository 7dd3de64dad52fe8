"""From a demonstration's snapshots to its route."""

from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np

from retro_dqn.emulation.ram import RamReader, work_ram_addresses
from retro_dqn.envs.env import Env
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.route import Route, RouteFollower, without_loops
from retro_dqn.integration.state import Snapshot

_LEAST_UNPAID_STEPS = 100
_TRIED_SNAPSHOTS, _TRIED_STEPS, _LEAST_STEERED_SHARE = 24, 3, 0.25
_LEAST_VALUES, _LEAST_SMOOTHNESS, _MOST_ADDRESSES = 12, 0.8, 4


def _steered_addresses(env: Env, snapshots: Sequence[Snapshot]) -> np.ndarray:
    """Bytes that often differ with the action, a moment later."""
    game = env.retro_game
    addresses, differences = work_ram_addresses(game.emulator), []
    read = RamReader(game.emulator, addresses.tolist())
    for snapshot in snapshots[:: max(len(snapshots) // _TRIED_SNAPSHOTS, 1)]:
        outcomes = []
        for action in range(len(env.spec.action_names)):
            game.reset(Start(0, snapshot))
            for _ in range(_TRIED_STEPS):
                game.advance(action)
            outcomes.append(read())
        differences.append(np.ptp(outcomes, axis=0) > 0)
    return addresses[np.mean(differences, axis=0) >= _LEAST_STEERED_SHARE]


def _smoothness(series: np.ndarray) -> float:
    """Near 1 for a position, and near 0 for an animation or a button's bit."""
    if len(np.unique(series)) < _LEAST_VALUES:
        return 0.0
    return float(1 - np.mean(np.diff(series) ** 2) / (2 * series.var()))


def find_route(
    env: Env, snapshots: Mapping[int, Snapshot], returns: Sequence[float], bonus: float
) -> tuple[Route, dict[int, float]] | None:
    """With what it pays the demonstration. That, `snapshots` and `returns` are by the steps taken.

    None where payments come often enough, or where the pad steers nothing.
    """
    most = np.maximum.accumulate(returns).tolist()
    stretches = {earned: [*taken] for earned, taken in groupby(snapshots, most.__getitem__)}
    sparse = {
        earned: taken
        for earned, taken in stretches.items()
        if taken[-1] - taken[0] >= _LEAST_UNPAID_STEPS and earned < most[-1]
    }
    if not sparse:
        return None
    emulator, addresses = env.retro_game.emulator, _steered_addresses(env, [*snapshots.values()])
    read, positions = RamReader(emulator, addresses.tolist()), {}
    for taken, snapshot in snapshots.items():
        emulator.restore(snapshot)
        positions[taken] = read().astype(float)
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
    route = Route(addresses[best].tolist(), strides, [*stretches], waypoints, bonus)
    follower = RouteFollower(route, table[0, best], 0)
    return route, {t: follower.bonus(at[best], returns[t]) for t, at in positions.items()}
