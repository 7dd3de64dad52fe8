"""Group runs that differ only in their seeds, and label each group by what sets it apart."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from retro_dqn.config.schema import Limits
from retro_dqn.records.scores import interval_95
from retro_dqn.runs.history import History

# These change where or how long a run goes on, and not what it learns in a step.
_INCIDENTAL = {
    *Limits.model_fields,
    *("seed", "version", "default_length", "checkpoint", "evaluation"),
    *("agent.threads", "ppo.threads"),
}
# The keys that best tell one method from another come first in a label.
_TELLING = (
    *("agent.algorithm", "curiosity.features", "env.observation"),
    *("network.heads", "network.value"),
)
_FEWEST_KEYS_SHOWN = 2


def _settings(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in values.items():
        if prefix + key in _INCIDENTAL:
            continue
        if isinstance(value, dict) and not prefix:
            yield from _settings(value, f"{key}.")
        else:
            yield prefix + key, value if isinstance(value, str) else json.dumps(value)


@dataclass(frozen=True)
class Group:
    name: str
    runs: list[History]
    differences: dict[str, str]  # from the first group of the same game
    keys_shown: tuple[str, ...] = ()

    @property
    def game(self) -> str:
        return self.runs[0].config.played

    @property
    def label(self) -> str:
        shown = [
            f"{key}={value:.24}"
            for key, value in self.differences.items()
            if key in self.keys_shown
        ]
        more = len(self.differences) - len(shown)
        return ", ".join([f"{self.name}: {self.game}", *shown]) + (
            f" and {more} more" if more else ""
        )

    def as_json(self) -> dict[str, Any]:
        finals = [float(run.smoothed[-1]) for run in self.runs]
        return {
            "name": self.name,
            "game": self.game,
            "differences": self.differences,
            "runs": [str(run.path) for run in self.runs],
            "mean_return": float(np.mean(finals)),
            "ci95": interval_95(finals),
        }


def _telling_keys(own: Mapping[str, str], others: Sequence[Mapping[str, str]]) -> tuple[str, ...]:
    # One that has all of these differences and more is told apart by its own label.
    alike = [other for other in others if not own.items() <= other.items()]
    keys: list[str] = []
    while alike:
        sharing = {key: [o for o in alike if o.get(key) == value] for key, value in own.items()}
        key, alike = min(sharing.items(), key=lambda item: len(item[1]))
        keys.append(key)
    return tuple(dict.fromkeys([*keys, *own]))[: max(len(keys), _FEWEST_KEYS_SHOWN)]


def told_apart(groups: Sequence[Group]) -> list[Group]:
    """With enough keys in each label that no two of one game read the same."""
    by_game: dict[str, list[dict[str, str]]] = {}
    for group in groups:
        by_game.setdefault(group.game, []).append(group.differences)
    return [replace(g, keys_shown=_telling_keys(g.differences, by_game[g.game])) for g in groups]


def group_by_settings(histories: Sequence[History]) -> list[Group]:
    by_settings: dict[tuple[tuple[str, str], ...], list[History]] = {}
    for history in histories:
        settings = tuple(_settings(history.config.model_dump(mode="json")))
        by_settings.setdefault(settings, []).append(history)
    groups: list[Group] = []
    firsts: dict[str, dict[str, str]] = {}
    for settings, runs in by_settings.items():
        first = firsts.setdefault(runs[0].config.played, dict(settings))
        changed = [(key, value) for key, value in settings if first[key] != value]
        changed.sort(key=lambda change: (*_TELLING, change[0]).index(change[0]))
        groups.append(Group(str(len(groups) + 1), runs, dict(changed)))
    return told_apart(groups)
