"""Find a game's start, actions, reward and ending from its ROM.

`traces` plays, `evidence` tests each suspect in RAM, `rank` orders them, and `proof` plays fresh
games by the result. `suspects` runs the first three, and `goals` the last.
"""

from enum import Enum


class Goal(str, Enum):
    """What a user may ask for. It is here, so that the command line need load no more for it."""

    auto = "auto"
    boss = "boss"
    clear = "clear"
    score = "score"
    progress = "progress"
    places = "places"
    survive = "survive"
