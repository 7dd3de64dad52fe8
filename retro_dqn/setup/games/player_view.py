"""Settle the player's position, and `env.view`, which is one of its users."""

import logging

from retro_dqn.config.documents import validate
from retro_dqn.config.layers import Layer, dotted_layer, last_value
from retro_dqn.config.schema import Coordinate, EnvConfig, PlayerPosition
from retro_dqn.envs.spec import GameSpec
from retro_dqn.envs.views.sprite_tables import SPRITE_TABLES
from retro_dqn.errors import UserError
from retro_dqn.experiments.player import find_player
from retro_dqn.experiments.pool import found_once
from retro_dqn.integration.consoles import ATARI, GBA

log = logging.getLogger("retro_dqn")

# For a command that shows no agent its frames, and so need not look for the player.
NO_AGENT = dotted_layer("the command", "env.view", "screen")
# What `auto` gives with a position, and without one.
_VIEWS_OF_SPRITES = "sprites", "screen+sprites"
_VIEWS_OF_PIXELS = "player", "screen"


def _position(spec: GameSpec, folder: Layer, may_search: bool) -> PlayerPosition | None:
    """A model's or a run's addresses mean nothing in another ROM."""
    player, rom = spec.env.player, spec.integration.rom.sha1
    if player and player.rom not in (None, rom):
        stated = last_value([folder], "env.player")
        player = validate(PlayerPosition, stated, folder.source) if stated else None
    if may_search and not player:
        player = found_once(spec.integration, find_player, spec.env.stretches_screen)
    return player and player.but(rom=rom)


def _wants_cells(env: EnvConfig, has_wrappers: bool) -> bool:
    if env.view == "screen" or "pixels" not in env.observation:
        return False
    # An exact size and wrappers are both written for the screen as it is.
    return env.has_cells or bool(env.size and env.whole_factors and not has_wrappers)


def _why_no_sprites(spec: GameSpec) -> str | None:
    env, console = spec.env, spec.integration.rom.console.name
    if console not in (*SPRITE_TABLES, ATARI):
        return f"no table of sprites is known for the {console}"
    if env.colour != "grey" or env.pooling != "max":
        return "sprites has its own channels, so it needs env.colour=grey and env.pooling=max"
    return None


def _prefers_sprites(spec: GameSpec) -> bool:
    """On the other consoles it learns no sooner, and a level's thin dark hazards show less."""
    return spec.integration.rom.console.name in (GBA, ATARI) and not _why_no_sprites(spec)


def settle_player(spec: GameSpec, folder: Layer, has_wrappers: bool, trains: bool) -> EnvConfig:
    """`folder` has the game's own settings. The search takes seconds, so it needs a user."""
    env = spec.env
    view = env.view if _wants_cells(env, has_wrappers) else "screen"
    if "sprites" in view and (why := _why_no_sprites(spec)):
        raise UserError(f"env.view: {why}. Give --set env.view=auto.")
    may_centre = view not in ("screen", "screen+sprites")
    for_the_frontier = trains and bool(env.frontier_tries and env.rewind_share)
    player = _position(spec, folder, may_centre or for_the_frontier)
    if view == "auto":
        centred, fixed = _VIEWS_OF_SPRITES if _prefers_sprites(spec) else _VIEWS_OF_PIXELS
        return env.but(view=centred if player else fixed, player=player)
    if may_centre and not player:
        if not env.player:
            raise UserError(
                f"env.view: no player was found in {spec.name}. Give its position in env.player, "
                "or give --set env.view=auto."
            )
        log.warning("No player was found in %s, so the view is centred on the screen.", spec.name)
        y, x = (Coordinate(offset=side // 2) for side in spec.screen_shape[:2])
        player = PlayerPosition(x=x, y=y, rom=spec.integration.rom.sha1)
    return env.but(view=view, player=player)


def describe_view(env: EnvConfig) -> str:
    def source(coordinate: Coordinate) -> str:
        if coordinate.address is None:
            return f"fixed at {coordinate.offset:g}"
        camera = "" if coordinate.camera is None else f" less 0x{coordinate.camera:X}"
        return f"from RAM at 0x{coordinate.address:X}{camera}"

    unknown = "" if env.player else " (no position of the player is known)"
    if not env.has_cells:
        return f"the screen as it is{unknown}"
    screen = "the screen, with its sprites set apart," if env.has_sprites else "the screen"
    if not env.player or env.view == "screen+sprites":
        return f"{screen} not centred{unknown}"
    return f"{screen} centred on the player (x {source(env.player.x)}, y {source(env.player.y)})"
