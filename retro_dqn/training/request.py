"""What a user asked for, as config layers and a checked game. Imports no torch."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from retro_dqn.config.layers import Layer, flags_layer, merge_layers
from retro_dqn.config.schema import Config
from retro_dqn.envs.spec import GameSpec
from retro_dqn.errors import UserError
from retro_dqn.integration.finder import find_game
from retro_dqn.integration.findings import Findings
from retro_dqn.training.games import find_chosen_game, open_game

log = logging.getLogger("retro_dqn")


@dataclass(frozen=True)
class GameRequest:
    """--game, and the options that go with it."""

    game: str | None = None
    rom: str | None = None
    states: Sequence[str] = field(default_factory=list)
    scenario: str | None = None
    data: str | None = None
    integrations: Path | None = None

    def game_name(self) -> str | None:
        return find_game(self.game, self.integrations).name if self.game else None

    def layer(self, below: Config) -> Layer:
        """Naming the game that is already chosen keeps the files chosen with it."""
        game = self.game
        if game and find_game(game, self.integrations).path == _folder_of(below, self):
            game = below.game
        return flags_layer(
            game=game,
            rom=self.rom,
            states=list(self.states),
            scenario=self.scenario,
            data=self.data,
        )


def _folder_of(config: Config, request: GameRequest) -> Path | None:
    try:
        return find_chosen_game(config.game, request.integrations).path
    except UserError:
        return None


def config_layer(source: object, config: Config, keys: Mapping[str, Any] | None = None) -> Layer:
    """A model's settings, without the worker count of the machine that trained it."""
    return Layer(str(source), config.model_dump(include=keys, exclude={"env": {"workers"}}))


def open_requested(
    request: GameRequest, defaults: Layer, layers: Sequence[Layer] = ()
) -> tuple[Config, GameSpec]:
    layers = [*layers, request.layer(merge_layers([defaults, *layers]))]
    folder = find_chosen_game(merge_layers([defaults, *layers]).game, request.integrations)
    findings = Findings()
    try:
        return open_game(folder, defaults, layers, findings)
    finally:
        for warning in findings.warnings:
            log.warning("%s", warning)
