"""Where a model loses a life or stalls, grouped by how alike the agent's view is."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from retro_dqn.records.steps import TRUNCATIONS
from retro_dqn.runs.recording import RecordedGame

Kind = Literal["life", "ending", "stall"]

STALL_STEPS = 150  # ten seconds
_STALLED_SHARE = 1 / 3  # of a game that came to an ending of its own
_LOST_SHARE = 0.1  # of its highest return. Play that loses more is being beaten, and not stalled
_MOST_FAILURES = 1_000
# Two views are alike within this share of the usual distance between two moments of play.
_ALIKE_SHARE = 0.6
_PAIRS = 400


class Failure(NamedTuple):
    kind: Kind
    game: RecordedGame
    step: int

    @property
    def raw_return(self) -> float:
        return float(self.game.returns[self.step])


@dataclass(frozen=True)
class Place:
    """Failures that are alike. The first is the one to show."""

    failures: Sequence[Failure]
    share: float  # of all failures

    @property
    def kind(self) -> Kind:
        return self.failures[0].kind

    @property
    def game_count(self) -> int:
        return len({failure.game.number for failure in self.failures})


def stalled_after(game: RecordedGame) -> int | None:
    """The steps after which a game that was not won got no further, if that lasted long."""
    stalled = int(game.stalled_steps[-1])
    steps = game.length - stalled
    if stalled < STALL_STEPS or game.episode.won:
        return None
    if game.episode.ending in TRUNCATIONS:
        return steps
    if not game.gains.any() or stalled < _STALLED_SHARE * game.length:
        return None  # its rewards may be far apart, or come only with a win
    lost = game.returns[steps - 1] - game.returns[-2]
    return None if lost > _LOST_SHARE * abs(game.returns.max()) else steps


def find_failures(games: Sequence[RecordedGame], delay_steps: int) -> list[Failure]:
    """`delay_steps` lie between a fatal hit and the game's count of it."""
    stalls, others = [], []
    for game in games:
        episode, last = game.episode, game.length - 1
        lost = np.flatnonzero(game.lives_lost).tolist()
        if episode.won:  # a game may clear its counters as it is won
            lost = [step for step in lost if step < last]
        others += [Failure("life", game, max(step - delay_steps, 0)) for step in lost]
        if (steps := stalled_after(game)) is not None:
            stalls.append(Failure("stall", game, steps + STALL_STEPS - 1))
        elif episode.ending not in TRUNCATIONS and not (episode.won or lost):
            others.append(Failure("ending", game, max(last - delay_steps, 0)))
    return [*stalls, *others][:_MOST_FAILURES]


def _typical_first(failures: Sequence[Failure]) -> list[Failure]:
    """The earliest is the quickest to film. Two walls can look alike, so returns count."""
    by_step = sorted(failures, key=lambda failure: failure.step)
    if by_step[0].kind != "stall":
        return by_step
    usual = statistics.median_low(failure.raw_return for failure in failures)
    return sorted(by_step, key=lambda failure: failure.raw_return != usual)


def group_failures(failures: Sequence[Failure], games: Sequence[RecordedGame]) -> list[Place]:
    """Those of the most games first. Where the agent sees no picture, only kinds tell them apart.

    Stalls at one return are at one place, whatever moves on the screen meanwhile.
    """
    if not failures:
        return []
    kinds = np.array([failure.kind for failure in failures])
    is_alike = kinds[:, None] == kinds
    returns = np.array([f.raw_return if f.kind == "stall" else np.nan for f in failures])
    if games and games[0].thumbnails.size:
        everywhere = np.concatenate([game.thumbnails for game in games])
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
        alike = _typical_first([failures[member] for member in members])
        places.append(Place(alike, len(members) / len(failures)))
    return sorted(places, key=lambda place: (-place.game_count, place.kind != "stall"))
