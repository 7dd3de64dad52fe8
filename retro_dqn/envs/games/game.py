"""What an env asks of a game, be it a console's, ALE's or Gymnasium's."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from retro_dqn.errors import UserError
from retro_dqn.integration.state import State
from retro_dqn.records.spaces import Action
from retro_dqn.records.steps import Footage

if TYPE_CHECKING:
    from retro_dqn.envs.start_chooser import StartChooser


class Start(NamedTuple):
    """How an episode begins. With no seed, the env's random stream runs on."""

    seed: int | None = None
    state: State | str | Path | None = None  # a vector env finds one that is named
    records: bool = False  # the episode as a movie
    max_steps: int | None = None  # where that is less than the config's
    options: dict[str, Any] | None = None  # for a Gymnasium environment's reset
    earned: float = 0.0  # the return up to this snapshot
    chooser: "StartChooser | None" = None  # sees each step, until the next seeded start
    weights: Sequence[float] = ()  # of the game's states, where none is given. By default, equal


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
    def reset(self, start: Start) -> np.ndarray:
        """Begin an episode, and return its first frame."""

    def step(self, action: Action, film: bool = False) -> GameStep: ...

    def finish(self) -> bool | None:
        """End the episode, and say whether it was won. None where no win is defined."""
        return None

    def screen(self) -> np.ndarray: ...

    def variables(self) -> dict[str, int]:
        return {}

    def ram(self) -> np.ndarray:
        raise UserError("get_ram: only a console's game has RAM.")
