"""Where a model loses a life or stalls, grouped by how alike the agent's view is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from retro_dqn.records.steps import TRUNCATIONS
from retro_dqn.report.games import Game

Kind = Literal["life", "ending", "stall"]

_STALL_STEPS = 150  # with no gain: ten seconds
_MOST_FAILURES = 1_000
# Two views are alike within this share of the usual distance between two moments of play.
_ALIKE_SHARE, _PAIRS = 0.6, 400


class Failure(NamedTuple):
    kind: Kind
    game: Game
    step: int


@dataclass(frozen=True)
class Place:
    """Its first failure is the one that is most like the others."""

    failures: Sequence[Failure]
    share: float  # of all failures

    @property
    def kind(self) -> Kind:
        return self.failures[0].kind


def find_failures(games: Sequence[Game], delay_steps: int) -> list[Failure]:
    """`delay_steps` lie between a fatal hit and the game's count of it."""
    found = []
    for game in games:
        episode, last = game.rollout.episode, game.length - 1
        lost = np.flatnonzero(game.lives_lost).tolist()
        if episode and episode.won:  # a game may clear its counters as it is won
            lost = [step for step in lost if step < last]
        found += [Failure("life", game, max(step - delay_steps, 0)) for step in lost]
        if not episode or episode.ending in TRUNCATIONS:
            gained = game.rollout.last_gain_step
            if game.length - gained >= _STALL_STEPS:
                found.append(Failure("stall", game, gained + _STALL_STEPS - 1))
        elif not (episode.won or lost):
            found.append(Failure("ending", game, max(last - delay_steps, 0)))
    return found[:_MOST_FAILURES]


def group_failures(failures: Sequence[Failure], games: Sequence[Game]) -> list[Place]:
    """The commonest first. Where the agent sees no picture, only their kinds tell them apart."""
    if not failures:
        return []
    kinds = np.array([failure.kind for failure in failures])
    is_alike = kinds[:, None] == kinds
    if everywhere := [thumbnail for game in games for thumbnail in game.thumbnails]:
        pairs = np.random.default_rng(0).integers(len(everywhere), size=(_PAIRS, 2))
        usual = np.mean(
            [np.abs(everywhere[a].astype(int) - everywhere[b]).mean() for a, b in pairs]
        )
        views = np.array([f.game.thumbnails[f.step].ravel() for f in failures], np.int16)
        distances = np.array([np.abs(views - view).mean(axis=1) for view in views])
        is_alike &= distances <= _ALIKE_SHARE * usual
    places = []
    while is_alike.any():
        centre = int(is_alike.sum(axis=1).argmax())
        members = np.flatnonzero(is_alike[centre]).tolist()
        is_alike[members] = is_alike[:, members] = False
        members.sort(key=lambda member: member != centre)
        places.append(Place([failures[m] for m in members], len(members) / len(failures)))
    return places
