"""Everything that a worker needs to run a game."""

from dataclasses import dataclass

from retro_dqn.config.schema import EnvConfig, RewardConfig
from retro_dqn.integration.actions import Action
from retro_dqn.integration.loader import Integration


@dataclass(frozen=True)
class GameSpec:
    integration: Integration
    env: EnvConfig
    reward: RewardConfig
    actions: tuple[Action, ...]
    screen_shape: tuple[int, ...]
    frame_shape: tuple[int, int, int]
    frames_per_second: float

    @property
    def action_names(self) -> list[str]:
        return [action.name for action in self.actions]

    @property
    def observation_shape(self) -> tuple[int, int, int]:
        channels, height, width = self.frame_shape
        return self.env.frame_stack * channels, height, width
