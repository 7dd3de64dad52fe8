"""Tell when a game only repeats itself."""

from collections.abc import Callable

_STEPS_BETWEEN_LOOKS = 16  # reading all RAM costs a step of a quick game


class StallWatch:
    """Counts the steps since RAM or the screen was new, or a step's reward differed."""

    def __init__(self, checksum: Callable[[], object]) -> None:
        self._checksum, self._seen = checksum, set[object]()
        self._reward, self._steps, self._new_at = 0.0, 0, 0

    def stalled_steps(self, reward: float) -> int:
        """After each step."""
        self._steps += 1
        if reward != self._reward:
            self._reward, self._new_at = reward, self._steps
            self._seen.clear()
        if self._steps % _STEPS_BETWEEN_LOOKS:
            return 0
        if (checksum := self._checksum()) not in self._seen:
            self._seen.add(checksum)
            self._new_at = self._steps
        return self._steps - self._new_at
