"""The rules of a ROM's bundled folder, for a recording to add its win to."""

import logging
from itertools import product
from typing import Any

from retro_dqn.config.schema import GameChoice
from retro_dqn.finder.rules import Entries, Rule, Rules
from retro_dqn.integration.folders import all_games
from retro_dqn.integration.loader import Integration, read_integration
from retro_dqn.integration.problems import Problems
from retro_dqn.integration.rom import Rom
from retro_dqn.integration.schema import Condition, Test
from retro_dqn.setup.choose.by_rom import is_for

log = logging.getLogger("retro_dqn")


def _written(test: Test) -> dict[str, Any]:
    return test.model_dump(exclude_defaults=True)


def _ways_to_hold(group: Condition) -> list[Entries]:
    """Each has tests that must all hold."""
    parts = [[{name: _written(test)}] for name, test in group.variables.items()]
    parts += map(_ways_to_hold, group.nodes.values())
    if group.condition == "any" or not parts:
        return [way for ways in parts for way in ways]
    return [{k: test for way in ways for k, test in way.items()} for ways in product(*parts)]


def _rules_of(game: Integration) -> Rules:
    scenario = game.scenario
    entries = {name: item.model_dump(exclude_none=True) for name, item in game.variables.items()}
    terms = {name: _written(term) for name, term in scenario.player_reward.variables.items()}
    inherited: dict[str, Any] = {"crop": scenario.crop} if any(scenario.crop) else {}
    if time := scenario.player_reward.time:
        inherited["reward"] = {"variables": terms, "time": _written(time)}
    losses = [Rule({}, way) for way in _ways_to_hold(scenario.done)]
    return Rules(Rule({}, terms), losses, None, game.settings.life, entries, inherited=inherited)


def bundled_rules(rom: Rom) -> Rules | None:
    """None where the ROM has no such folder, or its rules are a script, to which none can add."""
    for folder in (folder for folder in all_games() if folder.is_bundled and is_for(folder, rom)):
        game = read_integration(folder, GameChoice(rom=str(rom.path)), Problems())
        if game and game.scenario.player_reward.variables and not game.scenario.uses_lua:
            log.info("This ROM has the bundled folder %s.", game.name)
            return _rules_of(game)
    return None
