"""Settle the player's position, and `env.view`, which is one of its users."""

import logging
from contextlib import suppress
from dataclasses import replace

from retro_dqn.config.documents import validate
from retro_dqn.config.layers import Layer, dotted_layer, last_value
from retro_dqn.config.schema import Coordinate, EnvConfig, PlayerPosition
from retro_dqn.envs.spec import GameSpec
from retro_dqn.errors import UserError
from retro_dqn.experiments.player import find_player
from retro_dqn.experiments.rollouts import run_once
from retro_dqn.workers.process import WorkerLost

log = logging.getLogger("retro_dqn")

# For a command that shows no agent its frames, and so need not look for the player.
NO_AGENT = dotted_layer("the command", "env.view", "screen")


def _position(spec: GameSpec, folder: Layer, may_search: bool) -> PlayerPosition | None:
    """A model's or a run's addresses mean nothing in another ROM."""
    player, rom = spec.env.player, spec.integration.rom.sha1
    if player and player.rom not in (None, rom):
        stated = last_value([folder], "env.player")
        player = validate(PlayerPosition, stated, folder.source) if stated else None
    if may_search and not player:
        with suppress(WorkerLost):  # playing the game meets that crash too, and says more of it
            player = run_once(replace(spec, env=spec.env.but(player=None)), find_player)
    return player and player.but(rom=rom)


def _wants_the_players_view(env: EnvConfig, has_wrappers: bool) -> bool:
    if env.view == "screen" or "pixels" not in env.observation:
        return False
    # An exact size and wrappers are both written for the screen as it is.
    return env.view == "player" or bool(env.size and env.whole_factors and not has_wrappers)


def settle_player(spec: GameSpec, folder: Layer, has_wrappers: bool, trains: bool) -> EnvConfig:
    """`folder` has the game's own settings. The search takes seconds, so it needs a user."""
    env = spec.env
    for_the_view = _wants_the_players_view(env, has_wrappers)
    for_the_frontier = trains and bool(env.frontier_tries and env.rewind_share)
    player = _position(spec, folder, for_the_view or for_the_frontier)
    if not for_the_view:
        return env.but(view="screen", player=player)
    if not player:
        if env.view == "auto":
            return env.but(view="screen", player=None)
        if not env.player:
            raise UserError(
                f"env.view: no player was found in {spec.name}. Give its position in env.player, "
                "or give --set env.view=auto."
            )
        log.warning("No player was found in %s, so the view is centred on the screen.", spec.name)
        y, x = (Coordinate(offset=side // 2) for side in spec.screen_shape[:2])
        player = PlayerPosition(x=x, y=y, rom=spec.integration.rom.sha1)
    return env.but(view="player", player=player)


def describe_view(env: EnvConfig) -> str:
    def source(coordinate: Coordinate) -> str:
        if coordinate.address is None:
            return f"fixed at {coordinate.offset:g}"
        camera = "" if coordinate.camera is None else f" less 0x{coordinate.camera:X}"
        return f"from RAM at 0x{coordinate.address:X}{camera}"

    if env.view != "player" or not env.player:
        return "the screen as it is"
    return f"the screen centred on the player (x {source(env.player.x)}, y {source(env.player.y)})"
