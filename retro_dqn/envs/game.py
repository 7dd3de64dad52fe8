"""What an env asks of a game, be it a console's, ALE's or Gymnasium's."""

from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from retro_dqn.integration.state import State
from retro_dqn.records.spaces import Action


class Start(NamedTuple):
    """How an episode begins. With no seed, the env's random stream runs on."""

    seed: int | None = None
    state: State | None = None  # in place of one of the game's start states
    movie: Path | None = None  # a .bk2 to record the episode into


class GameStep(NamedTuple):
    frame: np.ndarray
    reward: float
    frame_count: int
    screens: list[np.ndarray]  # of every frame only if they were asked for
    terminated: bool
    timed_out: bool = False
    life_lost: bool = False


class Game(Protocol):
    def reset(self, start: Start) -> np.ndarray:
        """Begin an episode, and return its first frame."""

    def step(self, action: Action, keep_screens: bool = False) -> GameStep: ...

    def finish(self) -> bool | None:
        """End the episode, and say whether it was won. None where no win is defined."""

    def screen(self) -> np.ndarray: ...

    def variables(self) -> dict[str, int]: ...
