"""Rank a sweep's variants by their mean over seeds."""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from retro_dqn.records.scores import interval_95
from retro_dqn.sweeps.plan import Variant
from retro_dqn.sweeps.record import Record


@dataclass(frozen=True)
class GameScore:
    """One variant on one game. Stopped trials count, since leaving them out would flatter it."""

    game: str
    mean_return: float | None
    ci95: tuple[float, float] | None
    win_rate: float | None
    seeds: int
    stopped: int
    failed: int
    mean_correction: float = 0.0


# Each variant with its score on each game, best first.
Ranking = list[tuple[Variant, list[GameScore]]]


def _score(game: str, variant: Variant, records: Mapping[str, Record]) -> GameScore:
    seeds = [records[trial.name] for trial in variant.trials if trial.game == game]
    scored = [record for record in seeds if record.status in ("finished", "stopped")]
    returns = [record.mean_return for record in scored if record.mean_return is not None]
    wins = [record.win_rate for record in scored if record.win_rate is not None]
    return GameScore(
        game,
        mean_return=fmean(returns) if returns else None,
        ci95=interval_95(returns),
        win_rate=fmean(wins) if wins else None,
        seeds=len(scored),
        stopped=sum(record.status == "stopped" for record in scored),
        failed=len(seeds) - len(scored),
        mean_correction=fmean(record.mean_correction for record in scored) if scored else 0.0,
    )


def _best_first(score: GameScore) -> float:
    return math.inf if score.mean_return is None else -(score.mean_return + score.mean_correction)


def rank(variants: Sequence[Variant], records: Mapping[str, Record]) -> Ranking:
    """Returns compare only within a game, so several games count by their mean rank."""
    ranking = [(v, [_score(game, v, records) for game in v.games]) for v in variants]
    by_game: dict[str, list[float]] = {}
    for score in sorted((score for _, scores in ranking for score in scores), key=_best_first):
        by_game.setdefault(score.game, []).append(_best_first(score))

    def order(scores: list[GameScore]) -> tuple[int, float]:
        ranks = [bisect_left(by_game[score.game], _best_first(score)) for score in scores]
        return sum(score.failed for score in scores), fmean(ranks)

    return sorted(ranking, key=lambda entry: order(entry[1]))
