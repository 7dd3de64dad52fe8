"""Everything that a worker needs to run a game."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from retro_dqn.config.schema import EnvConfig, RewardConfig
from retro_dqn.emulation.lua import Program
from retro_dqn.envs.route import Route
from retro_dqn.envs.views.choice import make_view
from retro_dqn.envs.views.view import View
from retro_dqn.errors import UserError
from retro_dqn.integration.actions import ButtonCombo
from retro_dqn.integration.consoles import ATARI
from retro_dqn.integration.loader import Integration
from retro_dqn.integration.rules import term_reward
from retro_dqn.integration.state import State
from retro_dqn.records.spaces import ActionSpace


class Wrapping(NamedTuple):
    wrappers: bytes  # pickled by their owner, for its own workers
    frame_shape: tuple[int, ...]  # as they leave it


@dataclass(frozen=True)
class Spec:
    name: str
    env: EnvConfig
    reward: RewardConfig
    screen_shape: tuple[int, ...]  # empty for an environment that draws nothing
    view: View
    frames_per_second: float
    wrapping: Wrapping | None = field(default=None, kw_only=True)
    route: Route | None = field(default=None, kw_only=True)
    challenge: str | None = field(default=None, kw_only=True)
    # In samples a second. 0 for an environment with no sound.
    sound_rate: float = field(default=0, kw_only=True)
    # The screen's width over its height. 0 where its pixels are square.
    aspect_ratio: float = field(default=0, kw_only=True)

    @property
    def action_space(self) -> ActionSpace:
        return self.env.action_space

    @property
    def bare(self) -> "Spec":
        """Without its wrappers."""
        return replace(self, wrapping=None)

    @property
    def frame_shape(self) -> tuple[int, ...]:
        return self.wrapping.frame_shape if self.wrapping else self.view.shape

    @property
    def action_names(self) -> list[str]:
        return self.action_space.names

    @property
    def observation_shape(self) -> tuple[int, ...]:
        return self.env.stacked(self.frame_shape)

    @property
    def pixel_ratio(self) -> float:
        """A pixel's width over its height."""
        return self.aspect_ratio * self.screen_shape[0] / self.screen_shape[1] or 1

    @property
    def packed_variables(self) -> int:
        return self.env.packed_variables

    @property
    def variable_names(self) -> list[str]:
        return []

    @property
    def state_names(self) -> list[str]:
        return []

    @property
    def life_name(self) -> str | None:
        return None

    @property
    def reward_source(self) -> Path | str:
        return self.name

    @property
    def leaks_memory(self) -> bool:
        return False

    @property
    def steps_per_second(self) -> float:
        """Of the game's own time."""
        return self.frames_per_second / self.env.frame_skip

    @property
    def has_checksums(self) -> bool:
        """Whether a checksum can cover all that the rules go by."""
        return False

    @property
    def reward_per_frame(self) -> float:
        """What the scenario gives for time itself."""
        return 0.0

    def require_screen(self, wanted_by: str) -> None:
        if not self.screen_shape:
            raise UserError(
                f"{wanted_by} needs pictures, and {self.name} could not render an 'rgb_array'."
            )


@dataclass(frozen=True)
class GameSpec(Spec):
    integration: Integration
    actions: tuple[ButtonCombo, ...]
    script_cost: float = field(default=0, kw_only=True)  # of a Lua reward, for each frame

    def with_env(self, env: EnvConfig) -> "GameSpec":
        """With the view that these settings name."""
        view = make_view(env, self.screen_shape, self.variable_names, self.integration.rom.console)
        return replace(self, env=env, view=view)

    @property
    def variable_names(self) -> list[str]:
        return sorted(self.integration.variables)

    @property
    def state_names(self) -> list[str]:
        return [state.path.stem for state in self.integration.states]

    @property
    def life_name(self) -> str | None:
        chosen = None if self.reward.life == "auto" else self.reward.life
        return chosen or self.integration.settings.life

    @property
    def reward_source(self) -> Path:
        return self.integration.scenario_path

    @property
    def leaks_memory(self) -> bool:
        return self.integration.rom.console.name == ATARI

    @cached_property
    def why_script_is_not_restored(self) -> str | None:
        """It completes "it ...", of a Lua script whose state no snapshot holds."""
        uses_lua = self.integration.scenario.uses_lua
        return Program(self.integration).why_not_restored if uses_lua else None

    @property
    def has_checksums(self) -> bool:
        return not (self.wrapping or self.why_script_is_not_restored)

    @property
    def reward_per_frame(self) -> float:
        reward = self.integration.scenario.player_reward
        if reward.script:
            return -self.script_cost
        return term_reward(reward.time, 1) if reward.time else 0.0

    def without_randomness(self, start: State, **changes: object) -> "GameSpec":
        """The same game from one start, where the same buttons always play the same."""
        fixed = {"sticky": 0.0, "idle_frames": 0, **changes}
        integration = replace(self.integration, states=(start,))
        return replace(self, env=self.env.but(**fixed), integration=integration)


@dataclass(frozen=True)
class GymSpec(Spec):
    # Gymnasium's own spec, pickled whole, so that a worker can make what only its owner registered.
    registration: bytes
    is_atari: bool

    @property
    def variable_names(self) -> list[str]:
        return ["lives"] if self.is_atari else []

    @property
    def life_name(self) -> str | None:
        return "lives" if self.is_atari else None
