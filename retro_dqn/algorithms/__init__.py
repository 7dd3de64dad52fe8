"""What set-up must know of each value of `agent.algorithm`. Only building imports torch."""

from retro_dqn.algorithms.algorithm import Algorithm
from retro_dqn.algorithms.dqn import Dqn
from retro_dqn.algorithms.ppo import Ppo
from retro_dqn.config.schema import Config

ALGORITHMS: dict[str, Algorithm] = {"dqn": Dqn(), "ppo": Ppo()}


def algorithm_of(config: Config) -> Algorithm:
    return ALGORITHMS[config.agent.algorithm]
