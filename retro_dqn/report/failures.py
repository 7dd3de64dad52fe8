"""Where a model loses a life or stalls, grouped by how alike the agent's view is."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from retro_dqn.records.steps import TRUNCATIONS
from retro_dqn.training.recording import RecordedGame

Kind = Literal["life", "ending", "stall"]

STALL_STEPS = 150  # ten seconds
_STALLED_SHARE = 1 / 3  # of a game that came to an ending of its own
_PACING_SHARE = 0.1  # of its record, by which the return of stalled play may still move
_DECIMALS = 6  # so that a cost for time leaves no rounding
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
    """Failures that are alike. The first is the one to show."""

    failures: Sequence[Failure]
    share: float  # of all failures

    @property
    def kind(self) -> Kind:
        return self.failures[0].kind

    @property
    def game_count(self) -> int:
        return len({failure.game.rollout.number for failure in self.failures})


def _last_headway(progress: np.ndarray) -> int:
    """The steps until its last record, or until it came near its final value if that is later.

    So play that paces before a wall makes no headway, and play that keeps losing points does.
    """
    progress = np.append(0, progress).round(_DECIMALS)
    is_far = np.abs(progress - progress[-1]) > _PACING_SHARE * progress.max()
    return max(int(progress.argmax()), int(np.flatnonzero(is_far).max(initial=-1)) + 1)


def stalled_after(game: RecordedGame) -> int | None:
    """The steps after which a game that was not won got no further, if that lasted long."""
    episode, steps = game.rollout.episode, _last_headway(np.array(game.progress))
    if not episode or episode.ending in TRUNCATIONS:
        steps = min(steps, game.rollout.last_gain_step)
    elif episode.won or not steps or steps > (1 - _STALLED_SHARE) * game.length:
        return None  # its rewards may be far apart, or come only with a win
    return steps if game.length - steps >= STALL_STEPS else None


def find_failures(games: Sequence[RecordedGame], delay_steps: int) -> list[Failure]:
    """`delay_steps` lie between a fatal hit and the game's count of it."""
    stalls, others = [], []
    for game in games:
        episode, last = game.rollout.episode, game.length - 1
        lost = np.flatnonzero(game.lives_lost).tolist()
        if episode and episode.won:  # a game may clear its counters as it is won
            lost = [step for step in lost if step < last]
        others += [Failure("life", game, max(step - delay_steps, 0)) for step in lost]
        if (steps := stalled_after(game)) is not None:
            stalls.append(Failure("stall", game, steps + STALL_STEPS - 1))
        elif episode and episode.ending not in TRUNCATIONS and not (episode.won or lost):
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
        alike = _typical_first([failures[member] for member in members])
        places.append(Place(alike, len(members) / len(failures)))
    return sorted(places, key=lambda place: (-place.game_count, place.kind != "stall"))
