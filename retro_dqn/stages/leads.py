"""How long a stage's search has stalled, and whether gains in RAM count as progress meanwhile."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from retro_dqn.stages.rooms import Room

_FRAMES_TO_LEAVE_A_SCREEN = 2_000  # of search; a room that is no wider by then does not scroll
_STALLED_FRAMES = 40_000  # with no new block, after which gains count where the screen scrolls
# Between two reviews of what leads: a share of the frames so far, within these limits.
_REVIEW_SHARE = 0.25
_LEAST_REVIEW_FRAMES = 1_500
_MOST_REVIEW_FRAMES = 15_000


@dataclass
class Leads:
    """`steps` are the least of each byte that leads, or None while gains do not count.

    Times are in `frames` of search.
    """

    steps: np.ndarray | None = None
    frames: int = 0
    best_progress: float = 0
    new_block_at: int = 0
    new_best_at: int = 0
    review_at: int = 0

    @property
    def stalled_frames(self) -> int:
        return self.frames - max(self.new_block_at, self.new_best_at)

    def note(self, progress: float, is_a_new_block: bool) -> None:
        if is_a_new_block:
            self.new_block_at = self.frames
        if progress > self.best_progress:
            self.best_progress, self.new_best_at = progress, self.frames

    def start_review(self) -> bool:
        """Whether one is due. Which bytes lead becomes clear only as play goes on."""
        if self.frames < self.review_at:
            return False
        wait = np.clip(_REVIEW_SHARE * self.frames, _LEAST_REVIEW_FRAMES, _MOST_REVIEW_FRAMES)
        self.review_at = self.frames + int(wait)
        return True

    def should_count(self, rooms: Sequence[Room]) -> bool:
        """Where nothing scrolls, and by turns in a stall, as a boss may bar the way."""
        tried = [room for room in rooms if room.frames >= _FRAMES_TO_LEAVE_A_SCREEN]
        if tried and not tried[-1].scrolls:
            return True
        has_gained = self.steps is not None and self.new_best_at > self.new_block_at
        if has_gained and self.stalled_frames < _MOST_REVIEW_FRAMES:
            return True
        return (self.frames - self.new_block_at) // _STALLED_FRAMES % 2 == 1
