"""Settings that are each valid, and make no sense together.

They are judged once all layers are merged, since one --set may need the next.
"""

from collections.abc import Iterator

from retro_dqn.algorithms import algorithm_of
from retro_dqn.config.schema import Config
from retro_dqn.errors import UserError


def conflicts(config: Config) -> Iterator[str]:
    yield from algorithm_of(config).conflicts(config)
    curiosity = config.curiosity
    if not curiosity.game_reward and not curiosity.features:
        yield "curiosity.game_reward: 0 leaves nothing to learn from. Give --config curiosity."
    if "network" in config.hooks and config.network.spectral_norm:
        yield "network.spectral_norm: is for the layers that your network hook replaces."
    if config.network.spectral_norm and config.network.torso != "impala":
        yield "network.spectral_norm: is for the residual layers of network.torso impala."


def require_sensible(config: Config) -> None:
    if found := list(conflicts(config)):
        raise UserError("\n".join(found))
