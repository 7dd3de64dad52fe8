"""Order the suspects for each variable by their evidence. Nothing here runs an emulator."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from retro_dqn.finder.evidence.health import Ending, Health
from retro_dqn.finder.evidence.progress import Scrolling
from retro_dqn.finder.evidence.score import Score
from retro_dqn.finder.evidence.suspect import Suspect

S = TypeVar("S", bound=Suspect, covariant=True)
_Kind = TypeVar("_Kind", bound=Suspect)

_MOST_LIVES = 9  # games draw one digit
_MOST_BOSS_HITS = 50  # more make a boss no likelier


@dataclass(frozen=True)
class Ranking(Generic[S]):
    """The best come first."""

    sure: Sequence[S] = ()
    others: Sequence[S] = ()

    @property
    def best(self) -> S | None:
        return self.sure[0] if self.sure else None

    @property
    def all(self) -> list[S]:
        return [*self.sure, *self.others]

    def with_hints(self, names: Mapping[int, str], fits: Callable[[Any], object]) -> "Ranking[S]":
        """One that a user's file names leads, where its own evidence `fits` that name."""
        named = [
            replace(s, hint=next(names[a] for a in s.place.span if a in names))
            for s in self.all
            if not names.keys().isdisjoint(s.place.span) and fits(s)
        ]
        sure, others = (
            [s for s in part if s.place not in {n.place for n in named}]
            for part in (self.sure, self.others)
        )
        return Ranking([*named, *sure], others)

    def with_first_sure(self, is_sure: bool = True) -> "Ranking[S]":
        return Ranking(self.all[:is_sure], self.all[is_sure:])


def _rank(
    suspects: Sequence[_Kind], sure: Sequence[_Kind], key: Callable[[_Kind], Any]
) -> Ranking[_Kind]:
    """A byte of a better one, or of a sure wider one, is no rival."""
    kept: list[_Kind] = []
    for suspect in sorted(suspects, key=lambda s: (s in sure, key(s)), reverse=True):
        is_taken = any(set(suspect.place.span) & set(other.place.span) for other in kept)
        if not is_taken and not any(suspect.place.is_upper_part_of(s.place) for s in sure):
            kept.append(suspect)
    return Ranking([s for s in kept if s in sure], [s for s in kept if s not in sure])


def rank_players(suspects: Sequence[Health], start: int | None = None) -> Ranking[Health]:
    """`start` is the user's hint."""
    broke_off = [s for s in suspects if s.ending >= Ending.NEW_SCENE]
    # The last enemy of a wave also breaks play off, and so does a count of a level's phases.
    sure = [s for s in broke_off if s.ending == Ending.STOPPED or s.counter.idle_share]
    # Harm may need a serve, or lie past a jump.
    sure = sure or [s for s in broke_off if s.is_drawn and s.start <= _MOST_LIVES * s.step]
    if start is not None:
        sure = [s for s in suspects if s.start == start and s.keeps_writes]
    if any(s.counter.idle_share for s in sure):  # beside health, lives may have had no time to fall
        sure = [s for s in sure if s.counter.idle_share or s.start <= _MOST_LIVES]
    return _rank(
        suspects, sure, lambda s: (s.ending, bool(s.keeps_writes), s.is_drawn, s.counter.idle_share)
    )


def _boss_weight(suspect: Health) -> float:
    """A boss takes more hits than its minions, and does not come back."""
    counter = suspect.counter
    if not suspect.ending or counter.idle_share:
        return 0
    hits = suspect.start / suspect.step / (1 + counter.resets / len(counter.runs))
    ends_play = suspect.ending > Ending.OTHER_COURSE
    return min(hits, _MOST_BOSS_HITS) * 8**ends_play * (1 + suspect.is_drawn)


def rank_bosses(suspects: Sequence[Health], start: int | None = None) -> Ranking[Health]:
    """Only one that stands out, or has the hinted `start`, is sure."""
    likely = [s for s in suspects if s.start == start or _boss_weight(s)]
    ranking = _rank(
        suspects, likely, lambda s: (s.start == start, _boss_weight(s), bool(s.keeps_writes))
    )
    if start is not None:
        return ranking.with_first_sure(
            any(s.start == start and s.keeps_writes for s in ranking.sure[:1])
        )
    weight, rival = ([*map(_boss_weight, ranking.all), 0.0, 0.0])[:2]
    return ranking.with_first_sure(bool(weight >= max(2 * rival, 4)))


def parts_of_a_boss(bosses: Ranking[Health]) -> list[Health]:
    """Several enemies that stay down, none of which ends the fight by itself."""
    parts = [
        s for s in bosses.all if _boss_weight(s) and 2 * s.counter.resets < len(s.counter.runs)
    ]
    is_one = len(parts) < 2 or any(s.ending > Ending.OTHER_COURSE for s in parts)
    return [] if is_one else parts


def twin_of(player: Health, others: Sequence[Health]) -> Health | None:
    """An opponent who is built as the player is may come to harm by itself, but far less."""
    for other in others:
        is_alike = all(getattr(other, k) == getattr(player, k) for k in ("start", "step", "ending"))
        if is_alike and 2 * other.counter.idle_share <= player.counter.idle_share:
            return other
    return None


def rank_scores(suspects: Sequence[Score]) -> Ranking[Score]:
    def key(s: Score) -> tuple[object, ...]:
        seen = s.is_number, bool(s.box), bool(s.keeps_writes), s.counter.follows_play
        gains = s.counter.gains
        return (
            *seen,
            s.counter.moves.sum() >= 3,
            s.start == 0,
            s.place.type.capacity > 256,
            not gains[0],
            gains.sum(),
        )

    counts = [s for s in suspects if s.is_number or (s.place.type.is_named and not s.start)]
    return _rank(suspects, [s for s in counts if s.box and not s.flaw], key)


def opponent_of(score: Score, suspects: Sequence[Score]) -> Score | None:
    """A number of the same form, beside the score, that rises while the player does nothing."""
    for other in suspects:
        is_beside = other.box and score.box and other.box.shares_rows(score.box)
        is_twin = other.place.type == score.place.type and other.start == score.start
        rises_idly = other.counter.gains[0] > score.counter.gains[0]
        if is_beside and is_twin and rises_idly and other.counter.follows_play:
            return other
    return None


def rank_scrolling(suspects: Sequence[Scrolling]) -> Ranking[Scrolling]:
    """A level mostly runs sideways. A count of columns is exact, unlike one of pixels."""
    sure = [s for s in suspects if s.fit > 0.85]
    return _rank(suspects, sure, lambda s: (s.needs_play, s.is_sideways, s.is_column, s.fit))


def roams(scrolling: Ranking[Scrolling]) -> bool:
    """Whether the view moves both ways on both axes, so that no way is plainly onward."""
    best_of_each = {s.is_sideways: s for s in reversed(scrolling.sure)}
    return sum(not s.is_one_way for s in best_of_each.values()) == 2
