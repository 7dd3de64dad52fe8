"""What is read from a ranking, and from suspects side by side. Nothing here runs an emulator."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from retro_dqn.finder.evidence.health import Ending, Health
from retro_dqn.finder.evidence.progress import Scrolling
from retro_dqn.finder.evidence.score import Score
from retro_dqn.finder.evidence.suspect import Suspect
from retro_dqn.finder.scorer import Ranking, rank

S = TypeVar("S", bound=Suspect)


def with_hints(
    ranking: Ranking[S], names: Mapping[int, str], fits: Callable[[S], object]
) -> Ranking[S]:
    """One that a user's file names leads, where its own evidence `fits` that name."""
    named = [
        replace(s, hint=next(names[a] for a in s.place.span if a in names))
        for s in ranking.all
        if not names.keys().isdisjoint(s.place.span) and fits(s)
    ]
    sure, others = (
        [s for s in part if s.place not in {n.place for n in named}]
        for part in (ranking.sure, ranking.others)
    )
    return Ranking([*named, *sure], others)


def rank_players(suspects: Sequence[Health], start: int | None = None) -> Ranking[Health]:
    """`start` is the user's hint."""
    return rank("player", [replace(suspect, hinted_start=start) for suspect in suspects])


def rank_bosses(suspects: Sequence[Health], start: int | None = None) -> Ranking[Health]:
    """Only one that stands out, or has the hinted `start`, is sure."""
    ranking = rank("boss", [replace(suspect, hinted_start=start) for suspect in suspects])
    has_a_rival = len(ranking.sure) > 1 and start is None
    return ranking.with_sure(1 if ranking.sure and not has_a_rival else 0)


def parts_of_a_boss(bosses: Ranking[Health]) -> list[Health]:
    """Several enemies that stay down, none of which ends the fight by itself."""
    parts = [
        s for s in bosses.all if s.can_be_a_boss and 2 * s.counter.resets < len(s.counter.runs)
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


def opponent_of(score: Score, suspects: Sequence[Score]) -> Score | None:
    """A number of the same form, beside the score, that rises while the player does nothing."""
    for other in suspects:
        is_beside = other.box and score.box and other.box.shares_rows(score.box)
        is_twin = other.place.type == score.place.type and other.start == score.start
        rises_idly = other.counter.gains[0] > score.counter.gains[0]
        if is_beside and is_twin and rises_idly and other.counter.follows_play:
            return other
    return None


def roams(scrolling: Ranking[Scrolling]) -> bool:
    """Whether the view moves both ways on both axes, so that no way is plainly onward."""
    best_of_each = {s.is_sideways: s for s in reversed(scrolling.sure)}
    return sum(not s.is_one_way for s in best_of_each.values()) == 2
