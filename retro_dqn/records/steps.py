"""Steps and episodes, as envs give them and agents, logs and viewers take them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    import numpy as np

# "done" is the scenario's ending where no win is defined. A movie can end before its episode.
# A rewound episode never leaves its vector env.
Ending = Literal["won", "lost", "done", "step_cap", "no_progress", "movie_end", "rewound"]
TRUNCATIONS = ("step_cap", "no_progress")
# What a part keeps in a checkpoint: JSON values, tensors, and further such mappings.
SavedState = dict[str, Any]


@dataclass(frozen=True)
class Episode:
    """`hits` counts the steps in which the life variable fell. `seconds` are the game's own."""

    raw_return: float
    steps: int
    ending: Ending
    won: bool | None
    hits: int | None = None
    state: str | None = None
    seconds: float | None = None
    variables: dict[str, int] = field(default_factory=dict, compare=False)  # at its end
    # What undoes the reward for a counter that wrapped, or for a bar that was reset.
    correction: float = 0.0

    @property
    def corrected_return(self) -> float:
        """What play is compared by. The raw return is the one that is reported."""
        return self.raw_return + self.correction

    def __str__(self) -> str:
        hits = f", {self.hits} hit{'s' * (self.hits != 1)} taken" * (self.hits is not None)
        how = self.ending.replace("_", " ")
        how += f" after {self.seconds:.1f} s" if self.seconds else ""
        return f"a return of {self.raw_return:g}{hits}, {how}"


class Step(NamedTuple):
    """What followed one action. `reward` is the raw one, or what a user's wrappers make of it."""

    reward: float
    learning_reward: float
    terminated: bool
    truncated: bool
    life_lost: bool
    frame_count: int
    has_gained: bool  # a positive reward, apart from any cost for time
    stalled_steps: int  # since a gain or a new cell
    return_so_far: float
    corrected_so_far: float
    steps_since_hit: int  # at a lost life: since the player lost control, by `life_loss_delay`
    episode: Episode | None


class Steps(NamedTuple):
    """One step of each of `envs`, and then the first frame of each episode that has `started`.

    An env that starts with no ended episode has been reset, which truncates its last one.
    """

    envs: np.ndarray
    actions: np.ndarray
    results: np.ndarray  # a structured array with the numeric fields of Step
    frames: np.ndarray
    episodes: dict[int, Episode]  # by row
    started: list[int]
    first_frames: np.ndarray
    # By env, where one has started in mid-game: the rest of its frame stack [frame, ...].
    earlier_frames: Mapping[int, np.ndarray] = MappingProxyType({})
    exploring: Sequence[int] = ()  # those of `started` that begin a try at the frontier


class Footage(NamedTuple):
    """Some frames of play. A console's have int16 [sample, 2], uint8 [button] and variables."""

    screens: list[np.ndarray]
    sounds: Sequence[np.ndarray] = ()
    buttons: Sequence[np.ndarray] = ()
    variables: Sequence[Mapping[str, int]] = ()


@dataclass(frozen=True)
class StepView:
    """One step as a viewer sees it. From PPO, `q_values` holds probabilities or controls."""

    screens: list[np.ndarray]
    action: int | np.ndarray
    q_values: np.ndarray
    return_so_far: float
    episode: Episode | None
    value_kind: str = "Q-values"
    sounds: Sequence[np.ndarray] = ()
    buttons: Sequence[np.ndarray] = ()
    variables: Sequence[Mapping[str, int]] = ()

    def showing(self, footage: Footage) -> StepView:
        return replace(self, **footage._asdict())
