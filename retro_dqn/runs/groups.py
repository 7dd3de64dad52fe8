"""Group runs that differ only in their seeds, and label each group by what sets it apart."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from retro_dqn.config.presets import learning_settings, nearest_preset
from retro_dqn.records.scores import interval_95
from retro_dqn.runs.history import History

# The keys that best tell one method from another come first in a label.
_TELLING = (
    *("scenario hash", "agent.algorithm", "curiosity.features", "env.observation"),
    *("network.heads", "network.value"),
)
_FEWEST_LABEL_KEYS = 2
_RULES = {name: name for name in ("rom", "states", "data", "scenario", "scripts", "hooks")}
_RULES["settings"] = "win and life"


@dataclass(frozen=True)
class Group:
    name: str
    runs: list[History]
    differences: dict[str, str]  # from the first group of the same game
    label_keys: tuple[str, ...] = ()
    preset: str = ""
    # The differences that come with its preset, which its label need not list.
    by_preset: frozenset[str] = frozenset()

    @property
    def own_differences(self) -> dict[str, str]:
        return {key: value for key, value in self.differences.items() if key not in self.by_preset}

    @property
    def game(self) -> str:
        return self.runs[0].config.played

    @property
    def label(self) -> str:
        listed = [f"{k}={v:.24}" for k, v in self.differences.items() if k in self.label_keys]
        more = len(self.own_differences) - len(listed)
        label = ", ".join([f"{self.name}: {self.game}", *filter(None, [self.preset]), *listed])
        return f"{label} and {more} more" if more else label

    def as_json(self) -> dict[str, Any]:
        finals = [float(run.smoothed[-1]) for run in self.runs]
        models = [s.mean_return or 0 for run in self.runs if (s := run.scores.model)]
        return {
            "name": self.name,
            "game": self.game,
            "preset": self.preset,
            "differences": self.differences,
            "runs": [str(run.path) for run in self.runs],
            "mean_return": float(np.mean(finals)),
            "ci95": interval_95(finals),
            "model_return": float(np.mean(models)) if models else None,
            "model_ci95": interval_95(models),
        }


def band(
    group: Group, against: str, measure: str = "return", points: int = 400
) -> tuple[np.ndarray, np.ndarray]:
    """The x values [point] that all of the runs cover, and each run's curve there [run, point]."""
    known = [curve for run in group.runs if len((curve := run.curve(measure, against))[0])]
    if not known:
        return np.zeros(0), np.zeros((1, 0))
    last = min(xs[-1] for xs, _ in known)
    first = min(max(xs[0] for xs, _ in known), last)
    grid = np.unique(np.concatenate([xs for xs, _ in known]).clip(first, last))
    grid = grid if len(grid) <= points else np.linspace(first, last, points)
    return grid, np.array([np.interp(grid, *curve) for curve in known])


def _telling_keys(own: Mapping[str, str], others: Sequence[Mapping[str, str]]) -> tuple[str, ...]:
    # One that has all of these differences and more is told apart by its own label.
    alike = [other for other in others if not own.items() <= other.items()]
    keys: list[str] = []
    while alike:
        sharing = {key: [o for o in alike if o.get(key) == value] for key, value in own.items()}
        key, alike = min(sharing.items(), key=lambda item: len(item[1]))
        keys.append(key)
    return tuple(dict.fromkeys([*keys, *own]))[: max(len(keys), _FEWEST_LABEL_KEYS)]


def told_apart(groups: Sequence[Group]) -> list[Group]:
    """With enough keys in each label that no two of one game read the same."""
    alike: dict[tuple[str, str], list[dict[str, str]]] = {}
    for group in groups:
        alike.setdefault((group.game, group.preset), []).append(group.own_differences)
    return [
        replace(g, label_keys=_telling_keys(g.own_differences, alike[g.game, g.preset]))
        for g in groups
    ]


def _settings_and_rules(history: History) -> dict[str, str]:
    """Hashes stand for the game's files, wherever those lie and whatever they hold by now."""
    config = history.config
    settings = learning_settings(config) | {"game": Path(config.game).name}
    for key in ("rom", "states", "scenario", "data", "demos"):
        paths = [value] if isinstance(value := getattr(config, key), str) else value or []
        settings[key] = ", ".join(Path(path).name for path in paths) or "default"
    for key, name in _RULES.items():
        digests = dict.fromkeys(
            hashlib.sha1(h[key].encode()).hexdigest()[:6] for h in history.hashes if key in h
        )
        settings[f"{name} hash"] = ", ".join(digests) or "none"
    return settings


def group_by_settings(histories: Sequence[History]) -> list[Group]:
    by_settings: dict[tuple[tuple[str, str], ...], list[History]] = {}
    for history in histories:
        settings = tuple(_settings_and_rules(history).items())
        by_settings.setdefault(settings, []).append(history)
    groups: list[Group] = []
    firsts: dict[str, tuple[dict[str, str], str]] = {}
    for settings, runs in by_settings.items():
        preset, given = nearest_preset(runs[0].config)
        first, first_preset = firsts.setdefault(runs[0].config.played, (dict(settings), preset))
        changed = [(key, value) for key, value in settings if first[key] != value]
        changed.sort(key=lambda change: (*_TELLING, change[0]).index(change[0]))
        by_preset = frozenset(k for k, v in changed if preset != first_preset and given.get(k) == v)
        groups.append(Group(str(len(groups) + 1), runs, dict(changed), (), preset, by_preset))
    return told_apart(groups)
