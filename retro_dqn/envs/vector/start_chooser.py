"""What a vector env asks of whoever chooses where its episodes begin. `starts/` has training's."""

from collections.abc import Callable

from retro_dqn.envs.env import Trail
from retro_dqn.envs.games.game import Start
from retro_dqn.records.steps import Episode


class StartChooser:
    """This one leaves each env to draw from the folder's states."""

    def start(self, env: int, seed: int) -> Start:
        return Start(seed)

    def on_episode(self, env: int, episode: Episode, take_trail: Callable[[], Trail]) -> bool:
        """Whether to be asked for the next start, as it always is after one from a snapshot.

        Otherwise the env begins again by its last start's rules, which saves a round trip.
        """
        return False
