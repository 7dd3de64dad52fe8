"""The one signal that play is stuck: the steps since a gain or a new cell."""

from collections.abc import Callable, Hashable

from retro_dqn.archive.screens import Scenes
from retro_dqn.envs.games.game import Game

_STEPS_BETWEEN_LOOKS = 4  # at the screen and the player's position
_STEPS_BETWEEN_CHECKSUMS = 16  # reading all RAM costs a step of a quick game


class StallCounter:
    """For one episode. A cell is a scene and the player's square in it, since the last gain.

    No cost counts, however it is paid. Nor does winning back what pacing to and fro has lost.
    """

    def __init__(self, game: Game, counts_cells: bool = True) -> None:
        self._game, self._counts_cells, self.steps = game, counts_cells and game.has_scenes, 0
        self._gained_to: set[float] = set()
        self._forget_cells()

    def _forget_cells(self) -> None:
        self._scenes, self._cells = Scenes(), set[Hashable]()

    def _is_in_a_new_cell(self) -> bool:
        if not self._counts_cells:
            return False
        position, known = self._game.position(), len(self._cells)
        self._cells.add((self._scenes.number(self._game.screen()), position and position.square))
        return 0 < known < len(self._cells)

    def after_step(self, has_gained: bool, progress: float) -> None:
        self.steps += 1
        if has_gained and progress not in self._gained_to:
            self._gained_to.add(progress)
            self.steps = 0
            if self._cells:
                self._forget_cells()
        elif self.steps % _STEPS_BETWEEN_LOOKS == 0 and self._is_in_a_new_cell():
            self.steps = 0


class LoopProof:
    """Shows that a stalled game will never end, if its player always answers alike."""

    def __init__(self, checksum: Callable[[], Hashable]) -> None:
        self._checksum, self._seen = checksum, set[Hashable]()
        self._reward, self._steps = 0.0, 0

    def is_proven(self, reward: float) -> bool:
        """After each stalled step: whether the game was just so before, with one reward since."""
        if reward != self._reward:
            self._reward = reward
            self._seen.clear()
        self._steps += 1
        if (self._steps - 1) % _STEPS_BETWEEN_CHECKSUMS:
            return False
        known = len(self._seen)
        self._seen.add(self._checksum())
        return len(self._seen) == known
