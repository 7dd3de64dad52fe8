"""One scorer for every role: a candidate's named features, times that role's weights.

It needs only a place and features, so it ranks a stored table as it does fresh evidence.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from retro_dqn.experiments.numbers import Place


class Candidate(Protocol):
    @property
    def place(self) -> Place: ...

    @property
    def features(self) -> Mapping[str, float]: ...


C = TypeVar("C", bound=Candidate, covariant=True)
_Kind = TypeVar("_Kind", bound=Candidate)


@dataclass(frozen=True)
class Role:
    """A candidate is sure if it scores `least`, and is `within` that many points of the best."""

    weights: Mapping[str, float]
    least: float
    within: float = math.inf

    def score(self, candidate: Candidate) -> float:
        features = candidate.features
        return sum(weight * features.get(name, 0) for name, weight in self.weights.items())


# Each feature is explained where it is measured, in `evidence/`. Large weights decide whether a
# candidate is sure, and small ones order those that are alike.
ROLES = {
    "player": Role(
        {
            "fits_the_hint": 10_000,
            "ends_play": 2000,
            "ends_play_as_lives_do": 1000,
            "is_only_drawn_as_lives": 1000,
            "ending": 8,
            "keeps_writes": 4,
            "is_drawn": 2,
            "harm_in_peace": 1,
        },
        least=1000,
        within=100,
    ),
    # In doublings. One that leads by less than one has a rival.
    "boss": Role(
        {
            "fits_the_hint": 1000,
            "cannot_be_a_boss": -100,
            "breaks_play_off": 3,
            "is_drawn": 1,
            "log_hits": 1,
        },
        least=2,
        within=0.99,
    ),
    "clear": Role(
        {
            "leads_on": 100,
            "falls_by_one": 100,
            "falls_by_itself": -1000,
            "is_drawn": 1,
            "log_hits": 1,
        },
        least=201,
    ),
    "score": Role(
        {
            "is_a_sound_count": 1000,
            "is_number": 128,
            "is_drawn": 64,
            "keeps_writes": 32,
            "follows_play": 16,
            "rose_often": 8,
            "starts_at_zero": 4,
            "is_wide": 2,
            "waits_for_play": 1,
            "gain": 0.9,
        },
        least=1000,
    ),
    "progress": Role(
        {"fits_well": 100, "needs_play": 8, "is_sideways": 4, "is_column": 2, "fit": 1}, least=100
    ),
    # These two are of a recording that was won.
    "count": Role(
        {
            "wins_sooner": 100,
            "goes_back": -80,
            "holds_the_win_back": 6,
            "runs_out_only_in_wins": 5,
            "runs_out": 3,
            "moves_at_the_win": 3,
            "steadiness": 3,
            "keeps_writes": 2,
            "log_moves": 1,
            "share_at_random": -4,
            "is_restless": -6,
            "share_when_idle": -8,
        },
        least=50,
    ),
    "win": Role(
        {
            "share_of_wins": 100,
            "lasts": 3,
            "stays": 4,
            "rises_by_one": 2,
            "is_a_small_value": 1,
            "crowd": -0.3,
            "seconds_late": -0.5,
            "log_changes_in_play": -1.5,
        },
        least=60,
    ),
}


@dataclass(frozen=True)
class Ranking(Generic[C]):
    """The best come first."""

    sure: Sequence[C] = ()
    others: Sequence[C] = ()

    @property
    def best(self) -> C | None:
        return self.sure[0] if self.sure else None

    @property
    def all(self) -> list[C]:
        return [*self.sure, *self.others]

    def with_sure(self, count: int) -> "Ranking[C]":
        """In the same order, with this many of the first taken as sure."""
        return Ranking(self.all[:count], self.all[count:])


def rank(role_name: str, candidates: Sequence[_Kind]) -> Ranking[_Kind]:
    """A byte of a better one, or of a wider one that scores enough, is no rival."""
    role = ROLES[role_name]
    scored = sorted(((role.score(c), c) for c in candidates), key=lambda pair: -pair[0])
    enough = [candidate.place for score, candidate in scored if score >= role.least]
    kept, scores, taken = list[_Kind](), list[float](), set[int]()
    for score, candidate in scored:
        place = candidate.place
        if taken.isdisjoint(place.span) and not any(map(place.is_upper_part_of, enough)):
            kept.append(candidate)
            scores.append(score)
            taken.update(place.span)
    least = max(role.least, max(scores, default=0) - role.within)
    return Ranking(others=kept).with_sure(sum(score >= least for score in scores))
