"""Group runs that differ only in their seeds, and say how each group differs from its preset."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from retro_dqn.config.presets import learning_settings, nearest_preset
from retro_dqn.config.schema import Config
from retro_dqn.records.scores import interval_95
from retro_dqn.runs import migrations
from retro_dqn.runs.history import History
from retro_dqn.runs.journal import repeatable

_RULES = {name: name for name in ("rom", "states", "data", "scenario", "scripts", "hooks")}
_RULES["settings"] = "win and life"
# The game or the machine settles these, so they tell a group only from the others of its game.
_LEFT_OPEN = {
    *("game", "env_id", "rom", "states", "scenario", "data", "device"),
    *("env.actions", "env.action_bounds", "env.crop", "env.view", "env.player", "env.workers"),
    *("env.ram_addresses", "env.variables", "env.flatten"),
    *(f"{name} hash" for name in _RULES.values()),
}
_UNSET = ("null", "[]", "none")

Settings = dict[str, str]


@dataclass(frozen=True)
class Group:
    name: str
    runs: list[History]
    differences: Settings  # from its preset. Those that tell it from the other groups come first
    preset: str = ""

    @property
    def game(self) -> str:
        return self.runs[0].config.played

    @property
    def label(self) -> str:
        parts = [self.game, self.preset, *(f"{k}={v}" for k, v in self.differences.items())]
        return f"{self.name}: {', '.join(filter(None, parts))}"

    def as_json(self) -> dict[str, Any]:
        finals = [mean for run in self.runs if (mean := run.training_return) is not None]
        models = [s.mean_return or 0 for run in self.runs if (s := run.scores.model)]
        return {
            "name": self.name,
            "game": self.game,
            "preset": self.preset,
            "differences": self.differences,
            "runs": [str(run.path) for run in self.runs],
            "mean_return": float(np.mean(finals)) if finals else None,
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


def _short_hash(text: str) -> str:
    return hashlib.sha1(text.encode()).hexdigest()[:6]


def _settings_and_rules(history: History) -> Settings:
    """Hashes stand for the game's files, wherever those lie and whatever they hold by now."""
    config = history.config
    settings = learning_settings(config) | {"game": Path(config.game).name}
    for key in ("rom", "states", "scenario", "data", "demos"):
        paths = [value] if isinstance(value := getattr(config, key), str) else value or []
        settings[key] = ", ".join(Path(path).name for path in paths) or settings[key]
    hashes = [*map(repeatable, history.hashes)]
    for key, name in _RULES.items():
        digests = dict.fromkeys(_short_hash(h[key]) for h in hashes if key in h)
        settings[f"{name} hash"] = ", ".join(digests) or "none"
    return settings


def _differences(
    config: Config, settings: Settings, preset: Settings, others: Sequence[Settings]
) -> Settings:
    """`others` are the settings of all groups of the same game."""
    measured = config.reward.measured
    by_experiment = migrations.measured_keys(config) if measured is None else measured
    left_out = {f"reward.{key}" for key in by_experiment}
    if len({other["env.player"] for other in others} - {"null"}) == 1:
        left_out.add("env.player")  # env.view says whether it is used
    telling, shared = Settings(), Settings()
    for key, value in settings.items():
        varies = any(other[key] != value for other in others)
        # A Gymnasium environment brings its own settings for `env`.
        if key in _LEFT_OPEN or (config.env_id and key.startswith("env.")):
            is_different = varies and value not in _UNSET
        else:
            is_different = value != preset[key]
        if is_different and key not in left_out:
            (telling if varies else shared)[key] = value
    return telling | shared


def group_by_settings(histories: Sequence[History]) -> list[Group]:
    by_settings: dict[tuple[tuple[str, str], ...], list[History]] = {}
    for history in histories:
        by_settings.setdefault(tuple(_settings_and_rules(history).items()), []).append(history)
    by_game: dict[str, list[Settings]] = {}
    for settings, runs in by_settings.items():
        by_game.setdefault(runs[0].config.played, []).append(dict(settings))
    groups = []
    for number, (settings, runs) in enumerate(by_settings.items(), 1):
        config = runs[0].config
        name, preset = nearest_preset(config)
        differences = _differences(config, dict(settings), preset, by_game[config.played])
        groups.append(Group(str(number), runs, differences, name))
    return groups
