"""Hold a game's files, as they now are, against those that a model or a run was trained on."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from retro_dqn.config.schema import GameChoice
from retro_dqn.emulation.state_maker import played
from retro_dqn.errors import UserError
from retro_dqn.integration.folders import find_stored_game
from retro_dqn.integration.hashes import changed_files
from retro_dqn.integration.loader import Integration, read_integration
from retro_dqn.integration.problems import Problems
from retro_dqn.setup.request import Request


class Comparison(NamedTuple):
    """`game` is None where the folder or its ROM is missing. `changed` names what differs."""

    choice: GameChoice
    game: Integration | None
    changed: list[str]


def _compare(
    choice: GameChoice, request: Request, hashes: dict[str, str], keys: Collection[str]
) -> Comparison:
    with suppress(UserError):
        folder = find_stored_game(choice.game, request.integrations)
        with_rom = choice.but(rom=request.rom or choice.rom)
        if game := read_integration(folder, with_rom, Problems(), needs_reward=False):
            game = replace(game, states=played(game.rom, game.states)) if "states" in keys else game
            return Comparison(choice, game, changed_files(game, hashes, keys))
    return Comparison(choice, None, [])


def compare_with_hashes(
    choice: GameChoice, request: Request, hashes: dict[str, str], keys: Collection[str]
) -> Comparison:
    """It runs no Lua. Where a folder has since named another scenario, its own is tried too."""
    found = _compare(choice, request, hashes, keys)
    if found.changed and found.game and found.game.settings.scenario and not choice.scenario:
        earlier = _compare(choice.but(scenario="scenario.json"), request, hashes, keys)
        return found if earlier.changed else earlier
    return found
