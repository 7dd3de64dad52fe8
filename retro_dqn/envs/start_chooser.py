"""The interface that chooses where an episode begins. `starts/` has its other implementations."""

from typing import TYPE_CHECKING

from retro_dqn.envs.games.game import Start
from retro_dqn.records.steps import Episode

if TYPE_CHECKING:
    from retro_dqn.envs.env import Env


class StartChooser:
    """This one leaves each env to draw from the folder's states.

    One chooser serves its `share` of the training envs, from the trainer's process. One that needs
    snapshots of an env's own play sends a copy of itself there, as `Start.chooser`.
    """

    share = 0.0
    is_scored = True  # only episodes from a true start are logged
    chooses_every_start = False  # otherwise an env resets itself, which saves a round trip
    once_stuck: "StartChooser | None" = None  # takes over an env that was cut for no progress

    def start(self, env: int, seed: int) -> Start:
        return Start(seed)

    def on_episode(self, env: int, episode: Episode) -> None:
        pass

    def after_step(
        self, env: "Env", reward: float, life_lost: bool, has_ended: bool
    ) -> Start | None:
        """In the env's process. A start ends the episode here, and begins the next."""
        return None
