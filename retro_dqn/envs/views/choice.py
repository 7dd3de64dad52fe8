"""The view that a config names."""

from collections.abc import Sequence

from retro_dqn.config.schema import EnvConfig
from retro_dqn.envs.views.memory import PixelsAndVariablesView, RamView, VariablesView
from retro_dqn.envs.views.motion import MotionView
from retro_dqn.envs.views.pixels import PixelView
from retro_dqn.envs.views.player import PlayerView
from retro_dqn.envs.views.sprite_tables import SPRITE_TABLES
from retro_dqn.envs.views.sprites import SpriteView
from retro_dqn.envs.views.view import View
from retro_dqn.integration.consoles import ATARI, Console

_ALE_RAM = range(128)


def _picture_view(
    config: EnvConfig, screen_shape: tuple[int, ...], console: Console | None
) -> View:
    if config.view == "player":
        return PlayerView(config, screen_shape)
    if not (config.has_sprites and console):
        return PixelView(config, screen_shape)
    if console.name == ATARI:
        return MotionView(config, screen_shape)
    return SpriteView(config, screen_shape, SPRITE_TABLES[console.name])


def make_view(
    config: EnvConfig,
    screen_shape: tuple[int, ...],
    names: Sequence[str] = (),
    console: Console | None = None,
) -> View:
    """For a console's game or ALE's. `names` are all of its variables."""
    if config.observation == "ram":
        return RamView(config.ram_addresses or _ALE_RAM)
    variables = VariablesView(config.variables or names)
    if config.observation == "variables":
        return variables
    pixels = _picture_view(config, screen_shape, console)
    return pixels if config.observation == "pixels" else PixelsAndVariablesView(pixels, variables)
