"""Rank a sweep's variants by their mean over seeds."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from retro_dqn.records.scores import interval_95
from retro_dqn.sweeps.plan import Variant
from retro_dqn.sweeps.record import Record


@dataclass(frozen=True)
class Standing:
    """One variant on one game. Stopped trials count, since leaving them out would flatter it."""

    records: list[Record]

    @property
    def scored(self) -> list[Record]:
        return [record for record in self.records if record.status in ("finished", "stopped")]

    @property
    def returns(self) -> list[float]:
        return [record.mean_return for record in self.scored if record.mean_return is not None]

    @property
    def mean(self) -> float:
        return statistics.fmean(self.returns) if self.returns else -math.inf

    def as_json(self) -> dict[str, Any]:
        wins = [record.win_rate for record in self.scored if record.win_rate is not None]
        return {
            "mean_return": self.mean if self.returns else None,
            "ci95": interval_95(self.returns),
            "win_rate": statistics.fmean(wins) if wins else None,
            "seeds": len(self.scored),
            "stopped": sum(record.status == "stopped" for record in self.records),
            "failed": len(self.records) - len(self.scored),
        }


@dataclass(frozen=True)
class Entry:
    variant: Variant
    by_game: dict[str, Standing]

    def as_json(self) -> dict[str, Any]:
        games = [{"game": game, **standing.as_json()} for game, standing in self.by_game.items()]
        return {"settings": self.variant.settings, "games": games}


def rank(variants: Sequence[Variant], records: Mapping[str, Record]) -> list[Entry]:
    """Best first. Returns compare only within a game, so several games count by place."""
    entries = [Entry(variant, {}) for variant in variants]
    for entry in entries:
        for trial in entry.variant.trials:
            entry.by_game.setdefault(trial.game, Standing([])).records.append(records[trial.name])
    places: dict[str, dict[float, int]] = {}
    for game in {game for entry in entries for game in entry.by_game}:
        means = sorted((e.by_game[game].mean for e in entries if game in e.by_game), reverse=True)
        places[game] = {mean: place for place, mean in reversed(list(enumerate(means)))}

    def order(entry: Entry) -> tuple[int, float]:
        standings = entry.by_game
        failed = sum(len(s.records) - len(s.scored) for s in standings.values())
        return failed, statistics.fmean(places[game][s.mean] for game, s in standings.items())

    return sorted(entries, key=order)
