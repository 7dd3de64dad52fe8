"""The view that a config names."""

from collections.abc import Sequence

from retro_dqn.config.schema import EnvConfig
from retro_dqn.envs.views.memory import PixelsAndVariablesView, RamView, VariablesView
from retro_dqn.envs.views.pixels import PixelView
from retro_dqn.envs.views.player import PlayerView
from retro_dqn.envs.views.view import View

_ALE_RAM = range(128)


def make_view(config: EnvConfig, screen_shape: tuple[int, ...], names: Sequence[str] = ()) -> View:
    """For a console's game or ALE's. `names` are all of its variables."""
    if config.observation == "ram":
        return RamView(config.ram_addresses or _ALE_RAM)
    variables = VariablesView(config.variables or names)
    if config.observation == "variables":
        return variables
    pixels = (PlayerView if config.view == "player" else PixelView)(config, screen_shape)
    return pixels if config.observation == "pixels" else PixelsAndVariablesView(pixels, variables)
