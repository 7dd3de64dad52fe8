"""From a sweep's file to its trials, each with a complete config and a checked game.

The user's files are read only here, so a node needs none of them.
"""

import hashlib
import json
import logging
import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from retro_dqn.algorithms.algorithm import default_workers
from retro_dqn.config.layers import (
    Layer,
    dotted_keys_layer,
    file_layer,
    flags_layer,
    last_value,
    measured_afresh,
    merge_layers,
)
from retro_dqn.config.schema import Config, GameChoice, RewardConfig
from retro_dqn.envs.spec import Spec
from retro_dqn.errors import FileError, UserError
from retro_dqn.integration.hashes import game_hashes
from retro_dqn.runs.folder import folder_name
from retro_dqn.runs.journal import repeatable
from retro_dqn.runs.migrations import read_config
from retro_dqn.setup.choose.by_name import choose_game
from retro_dqn.setup.games.console import OpenGame
from retro_dqn.setup.new_run import with_choices_made
from retro_dqn.setup.request import Request
from retro_dqn.setup.resolve import (
    Opened,
    configure,
    needs_reward,
    open_game,
    require_trainable,
)
from retro_dqn.setup.settings.challenges import challenge_settings
from retro_dqn.setup.settings.combinations import conflicts
from retro_dqn.setup.settings.ignored import warn_of_ignored
from retro_dqn.setup.settings.rewards import settle_reward
from retro_dqn.sweeps.schema import SweepFile, config_names, read_sweep

log = logging.getLogger("retro_dqn")

# Hashes stand for the game's files, wherever those are.
_NOT_IN_A_NAME = {"seed", "checkpoint", *(GameChoice.model_fields.keys() - {"env_id"})}


@dataclass(frozen=True)
class Trial:
    """Its name follows from what it trains, so a sweep finds its trials again after any edit."""

    name: str
    game: str
    config: Config
    spec: Spec


@dataclass(frozen=True)
class Variant:
    """One point of the search, on every game and seed."""

    settings: dict[str, Any]
    trials: list[Trial]

    @property
    def games(self) -> list[str]:
        return list(dict.fromkeys(trial.game for trial in self.trials))

    @property
    def texts(self) -> dict[str, str]:
        return {k: v if isinstance(v, str) else json.dumps(v) for k, v in self.settings.items()}

    @property
    def label(self) -> str:
        return ", ".join(f"{key}={text}" for key, text in self.texts.items()) or "the base config"


@dataclass(frozen=True)
class Plan:
    name: str
    file: SweepFile
    variants: list[Variant]

    @cached_property
    def trials(self) -> dict[str, Trial]:
        """Seed by seed, so that a sweep that is cut short has tried every variant."""
        trials = [trial for variant in self.variants for trial in variant.trials]
        trials.sort(key=lambda trial: self.file.seeds.index(trial.config.seed or 0))
        return {trial.name: trial for trial in trials}


def _game_label(config: Config) -> str:
    files = [*config.states, config.rom, config.scenario, config.data]
    chosen = ", ".join(Path(file).stem for file in files if file)
    return f"{config.played} ({chosen})" if chosen else config.played


class _Planner:
    def __init__(self, path: Path, file: SweepFile, integrations: Path | None) -> None:
        self._path, self._file, self._integrations = path, file, integrations
        self.name = folder_name(path.stem)[:60].strip(".-") or "sweep"
        self._cores = math.ceil(file.resources.cpus)
        preset = file_layer("gpu" if file.resources.gpus else "cpu")
        workers = default_workers(self._cores)
        # Vector environments keep the preset's number of workers, whatever the trial's CPUs.
        vector_workers = {"env": {"workers": merge_layers([preset], "vector_env").env.workers}}
        share = {"env": {"workers": workers}, "checkpoint": {"keep": 1}}
        self._defaults = Layer(
            preset.source, share | {"when": {"vector_env": vector_workers}}, preset
        )
        self._read = cache(lambda name: measured_afresh(read_config(name)))
        self._rewards: dict[tuple[str, ...], RewardConfig] = {}
        self._games: dict[tuple[str, bool, Any], tuple[Opened, dict[str, str]]] = {}

    def _config_files(self, names: Any) -> list[Layer]:
        try:
            return list(map(self._read, config_names(names)))
        except FileError:
            raise
        except (UserError, ValueError) as error:
            raise FileError(self._path, f"config: {error}") from None

    def _layers(self, settings: dict[str, Any]) -> list[Layer]:
        """In the order of `train`: config files, single keys, then what flags would choose."""
        keys = {key: value for key, value in settings.items() if key != "config"}
        return [
            *self._config_files(self._file.config),
            *self._config_files(settings.get("config", [])),
            dotted_keys_layer(f"{self._path}, under set", self._file.set),
            dotted_keys_layer(f"{self._path}, in the search", keys),
            flags_layer(device="cuda" if self._file.resources.gpus else "cpu"),
        ]

    def _open(self, layers: list[Layer], own: GameChoice) -> tuple[Config, Spec, dict[str, str]]:
        name = own.game if self._file.games and not own.env_id else None
        files = own.rom, own.states, own.scenario, own.data
        chosen = choose_game(Request(name, *files, self._integrations, own.env_id, layers))
        key = (
            chosen.files.model_dump_json(),
            needs_reward(layers),
            last_value(layers, "env.flatten"),
        )
        if key not in self._games:
            game = open_game(chosen, layers)
            require_trainable(game)
            hashes = repeatable(game_hashes(game.integration)) if isinstance(game, OpenGame) else {}
            self._games[key] = game, hashes
        game, hashes = self._games[key]
        config, spec = configure(
            game, [*challenge_settings(layers), *layers], self._defaults, trains=True
        )
        warn_of_ignored(layers, config, spec)
        # Variants with the same env share the random play that measures their reward.
        alike = key[0], config.env.model_dump_json(), config.reward.model_dump_json()
        self._rewards[alike] = self._rewards.get(alike) or settle_reward(config, spec)[1].reward
        reward = self._rewards[alike]
        return config.but(reward=reward), replace(spec, reward=reward), hashes

    def variant(self, settings: dict[str, Any]) -> Variant | None:
        """None for settings that make no sense together, as the corners of a grid can."""
        variant = Variant(settings, [])
        labels: set[str] = set()
        for game in self._file.games or [GameChoice()]:
            config, spec, hashes = self._open(self._layers(settings), game)
            if reasons := list(conflicts(config)):
                log.warning("Left out %s. %s", variant.label, " ".join(reasons))
                return None
            if (label := _game_label(config)) in labels:
                raise FileError(self._path, f"games: two are named {label}. Rename or remove one.")
            labels.add(label)
            config = with_choices_made(config, spec, self._cores)
            # A key that a later version adds must not change the name.
            values = config.model_dump_json(exclude=_NOT_IN_A_NAME, exclude_defaults=True)
            digest = hashlib.sha1(json.dumps([values, hashes]).encode()).hexdigest()[:10]
            for seed in self._file.seeds:
                name = f"{self.name}-{folder_name(config.played)[:60]}-{digest}-seed{seed}"
                variant.trials.append(Trial(name, label, config.but(seed=seed), spec))
        return variant


def make_plan(path: Path, integrations: Path | None = None) -> Plan:
    file = read_sweep(path)
    planner = _Planner(path, file, integrations)
    variants: dict[tuple[str, ...], Variant] = {}
    logged = Counter[str]()

    def is_new(record: logging.LogRecord) -> bool:
        logged[record.getMessage()] += 1
        return logged[record.getMessage()] == 1

    log.addFilter(is_new)
    try:
        for variant in filter(None, map(planner.variant, file.settings_to_try())):
            variants.setdefault(tuple(trial.name for trial in variant.trials), variant)
    finally:
        log.removeFilter(is_new)
    if not variants:
        raise FileError(path, "has no settings that make sense together. Fix those named above.")
    return Plan(planner.name, file, list(variants.values()))
