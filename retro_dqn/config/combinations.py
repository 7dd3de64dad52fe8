"""Settings that are each valid, and make no sense together.

They are judged once all layers are merged, since one --set may need the next.
"""

from collections.abc import Iterator

from retro_dqn.config.schema import Config
from retro_dqn.errors import UserError


def _dqn_choices(config: Config) -> list[str]:
    network = config.network
    is_chosen = {
        f"network.value={network.value}": network.value != "scalar",
        "network.dueling": network.dueling,
        "network.noisy": network.noisy,
        "network.spectral_norm": network.spectral_norm,
        "network.heads": network.heads > 1,
        "agent.munchausen": config.agent.munchausen,
        "replay.prioritised": config.replay.prioritised,
    }
    return [key for key, chosen in is_chosen.items() if chosen]


def conflicts(config: Config) -> Iterator[str]:
    agent, curiosity = config.agent, config.curiosity
    if agent.algorithm == "ppo":
        if keys := _dqn_choices(config):
            yield (
                f"{', '.join(keys)}: only DQN has this, and agent.algorithm is ppo. Give "
                "--config ppo, and no DQN choice with it."
            )
        if agent.batch_size > config.ppo.rollout_steps:
            yield "agent.batch_size: is more than the ppo.rollout_steps that it is drawn from."
    else:
        if curiosity.features:
            yield "curiosity.features: needs agent.algorithm ppo. Give --config curiosity."
        if config.env.action_bounds:
            yield f"{config.env_id} has continuous actions, and DQN only picks. Give --config ppo."
        if agent.munchausen and agent.double:
            yield (
                "agent.munchausen and agent.double: are two rules for one target. "
                "Give --set agent.double=false."
            )
    if not curiosity.game_reward and not curiosity.features:
        yield "curiosity.game_reward: 0 leaves nothing to learn from. Give --config curiosity."
    if "network" in config.hooks and config.network.spectral_norm:
        yield "network.spectral_norm: is for the layers that your network hook replaces."
    if config.network.spectral_norm and config.network.torso != "impala":
        yield "network.spectral_norm: is for the residual layers of network.torso impala."


def require_sensible(config: Config) -> None:
    if found := list(conflicts(config)):
        raise UserError("\n".join(found))
