"""What each byte of RAM has done in one stage, and from that, which bytes lead on.

A byte leads if play moves it one way only, as it does a count of stars or a boss's health. A timer
goes one way too, but takes each value at the same time on every route.
"""

import numpy as np

# A byte's change: its offset, its values, and the frame of the route at which it was seen.
CHANGE = np.dtype(
    [("offset", "<i4"), ("old", "u1"), ("new", "u1"), ("frame", "<i4"), ("is_at_a_hit", "?")]
)

_LEAST_MOVES = 3
_MOVES_FOR_EACH_BACK = 50
_MOVES_FOR_EACH_LOSS = 30
_MOST_MOVES_IN_A_LOOK = 0.3  # a count of frames moves in all
_SAME_TIME_FRAMES = 16
_MOST_STEPS_AT_ONCE = 3


def codes(changes: np.ndarray) -> np.ndarray:
    """256 * offset + the new value."""
    return changes["offset"] << 8 | changes["new"]


def _sizes(changes: np.ndarray) -> np.ndarray:
    return np.abs(changes["new"].astype(int) - changes["old"])


def gains(changes: np.ndarray, lead_steps: np.ndarray) -> int:
    """The steps by which leading bytes went to values that were new on a route.

    Bytes that move together, as a count and its copy do, count once.
    """
    leads = changes[lead_steps[changes["offset"]] > 0]
    steps = np.minimum(_sizes(leads) // lead_steps[leads["offset"]], _MOST_STEPS_AT_ONCE)
    frames, moment = np.unique(leads["frame"], return_inverse=True)
    most = np.ones(len(frames), int)
    np.maximum.at(most, moment, steps)
    return int(most.sum())


def extended(route: np.ndarray, changes: np.ndarray, is_one_way: np.ndarray) -> np.ndarray:
    """A route's changes and those that follow: the first to each value, of bytes that may lead."""
    joined = np.concatenate([route, changes])
    joined = joined[is_one_way[joined["offset"]]]
    return joined[np.unique(codes(joined), return_index=True)[1]]


class RamHistory:
    def __init__(self, size: int) -> None:
        self.first_frames: dict[int, int] = {}  # by code
        self.looks = 0
        # `lateness` counts the values that came at another time than at first, less the others.
        self.values, self.ups, self.downs, self.lateness = np.zeros((4, size), np.int32)
        self.losses, self.moves_at_hits = np.zeros((2, size), np.int32)
        self.least_steps = np.full(size, 255, np.uint8)

    @property
    def is_one_way(self) -> np.ndarray:
        fewer, more = np.minimum(self.ups, self.downs), np.maximum(self.ups, self.downs)
        return (_MOVES_FOR_EACH_BACK * (fewer - 1) <= more) & (
            more <= _LEAST_MOVES + _MOST_MOVES_IN_A_LOOK * self.looks
        )

    @property
    def lead_steps(self) -> np.ndarray:
        """The least step of each byte that leads, and 0 for the others."""
        moves = np.abs(self.ups - self.downs)
        is_harmless = _MOVES_FOR_EACH_LOSS * (self.losses - 1) <= moves
        is_harmless &= 2 * self.moves_at_hits < moves  # unlike the hearts that are drawn
        leads = self.is_one_way & (moves >= _LEAST_MOVES) & (self.lateness > 0) & is_harmless
        return self.least_steps * leads

    def note_values(self, changes: np.ndarray) -> None:
        for code, frame in zip(codes(changes).tolist(), changes["frame"].tolist(), strict=True):
            if code not in self.first_frames:
                self.first_frames[code] = frame
                self.values[code >> 8] += 1

    def note_play(self, changes: np.ndarray, looks: int) -> None:
        """Of frames in which the player had control."""
        offsets, rises = changes["offset"], changes["new"] > changes["old"]
        firsts = np.array([self.first_frames.get(code, -1) for code in codes(changes).tolist()])
        is_late = np.abs(changes["frame"] - firsts) > _SAME_TIME_FRAMES
        np.add.at(self.lateness, offsets, np.where(is_late, 1, -1) * (firsts >= 0))
        np.add.at(self.ups, offsets[rises], 1)
        np.add.at(self.downs, offsets[~rises], 1)
        np.add.at(self.moves_at_hits, offsets[changes["is_at_a_hit"]], 1)
        np.minimum.at(self.least_steps, offsets, _sizes(changes).astype(np.uint8))
        self.looks += looks
        self.note_values(changes)

    def note_loss(self, changes: np.ndarray) -> None:
        """What runs out just before a death, as health does, is no way on."""
        self.losses[changes["offset"][changes["new"] == 0]] += 1

    def of_leads(self) -> "RamHistory":
        """For another stage, in which the same bytes most likely lead."""
        history, leads = RamHistory(len(self.values)), self.lead_steps > 0
        history.least_steps[leads], history.lateness[leads] = self.least_steps[leads], _LEAST_MOVES
        history.ups[leads & (self.ups > self.downs)] = _LEAST_MOVES
        history.downs[leads & (self.ups < self.downs)] = _LEAST_MOVES
        return history
