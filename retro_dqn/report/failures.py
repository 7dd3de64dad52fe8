"""Where a model loses a life or stalls, grouped by how alike the agent's view is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from retro_dqn.records.steps import TRUNCATIONS
from retro_dqn.training.recording import RecordedGame

Kind = Literal["life", "ending", "stall"]

STALL_STEPS = 150  # with no gain: ten seconds
_MOST_FAILURES = 1_000
# Two views are alike within this share of the usual distance between two moments of play.
_ALIKE_SHARE, _PAIRS = 0.6, 400


class Failure(NamedTuple):
    kind: Kind
    game: RecordedGame
    step: int

    @property
    def raw_return(self) -> float:
        return self.game.returns[self.step]


@dataclass(frozen=True)
class Place:
    """Failures that are alike. The first is the earliest in its game, and the quickest to film."""

    failures: Sequence[Failure]
    share: float  # of all failures

    @property
    def kind(self) -> Kind:
        return self.failures[0].kind

    @property
    def game_count(self) -> int:
        return len({failure.game.rollout.number for failure in self.failures})


def has_stalled(game: RecordedGame) -> bool:
    """Whether it was not won, and earned nothing in its last steps."""
    episode = game.rollout.episode
    return (
        not (episode and episode.won) and game.length - game.rollout.last_gain_step >= STALL_STEPS
    )


def find_failures(games: Sequence[RecordedGame], delay_steps: int) -> list[Failure]:
    """`delay_steps` lie between a fatal hit and the game's count of it."""
    stalls, others = [], []
    for game in games:
        episode, last = game.rollout.episode, game.length - 1
        lost = np.flatnonzero(game.lives_lost).tolist()
        if episode and episode.won:  # a game may clear its counters as it is won
            lost = [step for step in lost if step < last]
        others += [Failure("life", game, max(step - delay_steps, 0)) for step in lost]
        has_ended = episode and episode.ending not in TRUNCATIONS
        # A game that ends having earned nothing may well have no reward to earn before its end.
        if has_stalled(game) and (game.rollout.last_gain_step or not has_ended):
            stalls.append(Failure("stall", game, game.rollout.last_gain_step + STALL_STEPS - 1))
        elif episode and has_ended and not (episode.won or lost):
            others.append(Failure("ending", game, max(last - delay_steps, 0)))
    return [*stalls, *others][:_MOST_FAILURES]


def group_failures(failures: Sequence[Failure], games: Sequence[RecordedGame]) -> list[Place]:
    """Those of the most games first. Where the agent sees no picture, only kinds tell them apart.

    Stalls at one return are at one place, whatever moves on the screen meanwhile.
    """
    if not failures:
        return []
    kinds = np.array([failure.kind for failure in failures])
    is_alike = kinds[:, None] == kinds
    returns = np.array([f.raw_return if f.kind == "stall" else np.nan for f in failures])
    if everywhere := [thumbnail for game in games for thumbnail in game.thumbnails]:
        pairs = np.random.default_rng(0).integers(len(everywhere), size=(_PAIRS, 2))
        usual = np.mean(
            [np.abs(everywhere[a].astype(int) - everywhere[b]).mean() for a, b in pairs]
        )
        views = np.array([f.game.thumbnails[f.step].ravel() for f in failures], np.int16)
        distances = np.array([np.abs(views - view).mean(axis=1) for view in views])
        is_alike &= (distances <= _ALIKE_SHARE * usual) | (returns[:, None] == returns)
    places = []
    while is_alike.any():
        centre = int(is_alike.sum(axis=1).argmax())
        members = np.flatnonzero(is_alike[centre]).tolist()
        is_alike[members] = is_alike[:, members] = False
        members.sort(key=lambda member: failures[member].step)
        places.append(Place([failures[m] for m in members], len(members) / len(failures)))
    return sorted(places, key=lambda place: (-place.game_count, place.kind != "stall"))
