"""What an env asks of a game, be it a console's, ALE's or Gymnasium's."""

from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from retro_dqn.envs.position import Position
from retro_dqn.errors import UserError
from retro_dqn.integration.state import State
from retro_dqn.records.spaces import Action
from retro_dqn.records.steps import Footage


class Start(NamedTuple):
    """How an episode begins, and its limits. With no seed, the env's random stream runs on."""

    seed: int | None = None
    state: State | str | Path | None = None  # a vector env finds one that is named
    state_number: int | None = None  # among the folder's: to start from, or that `state` is of
    options: dict[str, Any] | None = None  # for a Gymnasium environment's reset
    records: bool = False  # the episode as a movie
    players: int = 1  # whose pads that movie holds
    screens_to: Path | None = None  # a folder, which gets each step's screen as a PNG
    max_steps: int | None = None  # where that is less than the config's
    stall_steps: int | None = None  # it is truncated once it has stalled for this long
    stalls_only_in_loops: bool = False  # and only if the game then comes back to the same state
    is_logged: bool = True  # as an episode of training
    rewinds: bool = False  # it keeps snapshots, and goes back to one after most lost lives
    keeps_cells: bool = False  # of those, the latest that differ, for the frontier
    skips_cut_scenes: bool = False
    explores: bool = False  # it is a try at the frontier, which begins with more random actions

    def step_cap(self, configured: int) -> int:
        """The steps at which the episode is truncated, given `env.max_steps`."""
        return min(configured, self.max_steps or configured)


class GameStep(NamedTuple):
    frame: np.ndarray
    reward: float
    frame_count: int
    terminated: bool
    timed_out: bool = False
    life_lost: bool = False
    footage: Footage = Footage([])  # of every frame, if it was asked for
    # What learning adds to the reward, for a counter that wrapped or a bar that was reset.
    correction: float = 0.0
    wrapped_reward: float | None = None  # as a user's wrappers leave it


class Game(Protocol):
    has_scenes: bool = False  # whether its screen is quick to fetch, and tells places apart

    def reset(self, start: Start) -> np.ndarray:
        """Begin an episode, and return its first frame."""

    def step(self, action: Action, film: bool = False) -> GameStep: ...

    def finish(self) -> bool | None:
        """End the episode, and say whether it was won. None where no win is defined."""
        return None

    def screen(self) -> np.ndarray: ...

    def position(self) -> Position | None:
        return None

    def variables(self) -> dict[str, int]:
        return {}

    def ram(self) -> np.ndarray:
        raise UserError("get_ram: only a console's game has RAM.")
