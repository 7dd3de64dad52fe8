"""Settle `env.view`, and the player's position that it needs."""

import logging

from retro_dqn.config.documents import validate
from retro_dqn.config.layers import Layer, dotted_layer, last_value
from retro_dqn.config.schema import Coordinate, EnvConfig, PlayerPosition
from retro_dqn.envs.spec import GameSpec
from retro_dqn.errors import UserError
from retro_dqn.experiments.player import find_player
from retro_dqn.experiments.rollouts import run_on_env
from retro_dqn.workers.process import WorkerLost

log = logging.getLogger("retro_dqn")

# For a command that shows no agent its frames, and so need not look for the player.
NO_AGENT = dotted_layer("the command", "env.view", "screen")


def _position(spec: GameSpec, folder: Layer) -> PlayerPosition | None:
    """A model's or a run's addresses mean nothing in another ROM."""
    given = spec.env.player
    if given and given.rom in (None, spec.integration.rom.sha1):
        return given
    if given and (stated := last_value([folder], "env.player")):
        return validate(PlayerPosition, stated, folder.source)
    try:
        return run_on_env(spec, find_player)
    except WorkerLost:
        return None  # playing the game meets that crash too, and says more of it


def settle_view(spec: GameSpec, folder: Layer, has_wrappers: bool) -> EnvConfig:
    """`folder` has the game's own settings."""
    env = spec.env
    # An exact size and wrappers are both written for the screen as it is.
    wants_screen = env.view == "auto" and (has_wrappers or not (env.size and env.whole_factors))
    if env.view == "screen" or wants_screen or "pixels" not in env.observation:
        return env.but(view="screen", player=None)
    if not (player := _position(spec, folder)):
        if env.view == "auto":
            return env.but(view="screen", player=None)
        if not env.player:
            raise UserError(
                f"env.view: no player was found in {spec.name}. Give its position in env.player, "
                "or give --set env.view=auto."
            )
        log.warning("No player was found in %s, so the view is centred on the screen.", spec.name)
        y, x = (Coordinate(offset=side // 2) for side in spec.screen_shape[:2])
        player = PlayerPosition(x=x, y=y)
    return env.but(view="player", player=player.but(rom=spec.integration.rom.sha1))


def describe_view(env: EnvConfig) -> str:
    def source(coordinate: Coordinate) -> str:
        if coordinate.address is None:
            return f"fixed at {coordinate.offset:g}"
        camera = "" if coordinate.camera is None else f" less 0x{coordinate.camera:X}"
        return f"from RAM at 0x{coordinate.address:X}{camera}"

    if not env.player:
        return "the screen as it is"
    return f"the screen centred on the player (x {source(env.player.x)}, y {source(env.player.y)})"
