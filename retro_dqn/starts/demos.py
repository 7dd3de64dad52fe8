"""A demonstration: a movie's steps as the agent would have seen them, and cells along it."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from retro_dqn.config.hooks import RewardHook
from retro_dqn.envs.env import Env
from retro_dqn.envs.games.midgame import StartCell
from retro_dqn.envs.movie_player import MoviePlayer
from retro_dqn.envs.spec import Spec
from retro_dqn.errors import FileError
from retro_dqn.integration.movie import read_movie
from retro_dqn.records.spaces import NO_ACTION
from retro_dqn.records.steps import Steps

MOST_STEPS = 50_000
_LEAST_STEPS_BETWEEN_SNAPSHOTS = 4


@dataclass(frozen=True)
class Demo:
    """`steps` begins with the reset. The corrected `returns` and `cells` are by steps taken."""

    steps: list[Steps]
    returns: list[float]
    cells: dict[int, StartCell]
    inexact_steps: int = 0  # whose buttons are those of no action

    def __str__(self) -> str:
        raw_return, unmatched = (
            self.steps[-1].results["return_so_far"][0],
            len(self.unmatched_steps),
        )
        text = f"a return of {raw_return:g} in {len(self.steps) - 1:,} steps"
        if near := self.inexact_steps - unmatched:
            text += f"; in {near:,}, buttons that match no action are taken as the nearest"
        if unmatched:
            text += f"; {unmatched:,} come near no action, and teach nothing"
        return text

    @property
    def longest_stall(self) -> int:
        """In steps, before its last gain."""
        results = np.concatenate([steps.results for steps in self.steps])
        last_gain = np.flatnonzero(results["has_gained"]).max(initial=0)
        return int(results["stalled_steps"][:last_gain].max(initial=0))

    @property
    def unmatched_steps(self) -> list[int]:
        """Those whose buttons no action comes near, counted from 0."""
        return [n for n, steps in enumerate(self.steps[1:]) if steps.actions[0] == NO_ACTION]

    @property
    def mean_wait(self) -> float:
        """In steps, for a gain."""
        gains = sum(steps.results["has_gained"].any() for steps in self.steps)
        return len(self.steps) / max(gains, 1)


def load_demo(spec: Spec, path: Path, reward: RewardHook | None, snapshot_bytes: int) -> Demo:
    movie = read_movie(path)
    movie.require_one_player()
    with MoviePlayer(spec, movie, reward) as player:
        if player.length > MOST_STEPS:
            raise FileError(path, f"is longer than the limit of {MOST_STEPS:,} steps for a demo.")
        spacing = math.ceil(player.length * len(movie.state.data) / snapshot_bytes)
        spacing = max(spacing, _LEAST_STEPS_BETWEEN_SNAPSHOTS)
        demo, inexact = Demo([player.first], [0.0], {0: player.call(0, Env.cell)}), 0
        for taken, (steps, is_exact) in enumerate(player.play(), 1):
            demo.steps.append(steps)
            demo.returns.append(float(steps.results["corrected_so_far"][0]))
            inexact += not is_exact
            if taken % spacing == 0 and taken < player.length and not steps.episodes:
                demo.cells[taken] = player.call(0, Env.cell)
    return replace(demo, inexact_steps=inexact)
