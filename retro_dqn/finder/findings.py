"""What the finder could not prove, or saw to be wrong. Decisions go by the code alone."""

from dataclasses import dataclass
from enum import Enum


class Code(Enum):
    """Each value is the message, with a `{}` for each detail."""

    # On the start.
    START_NOT_IN_PLAY = "the start may not be in play: {}"
    # On the reward.
    NO_SUSPECT = "no suspect for '{}' is sure"
    NOT_THE_GAMES_OWN = "'{}' is no reward of the game's own"
    SCORE_IS_A_GUESS = "the score is not drawn as tens and units, so it may be something else"
    WAY_IS_A_GUESS = "the view moves every way, so which way is onward is a guess"
    COUNT_IS_A_GUESS = "the rewarded count moved until the win, but was not seen to decide it"
    ONLY_THE_WIN_EARNS = "nothing was seen to lead to the win, so it alone earns, and may be wrong"
    BOSS_MAY_BE_THE_PLAYER = "the player's health was not found, so the boss's may be that"
    NO_SKILL = "the reward may take no skill: {} earned {:g}, and {} {:g}"
    NO_REWARD = "no reward came in fresh trials"
    PACING = "pacing to and fro earns a reward"
    IDLING_IS_SAFE = "doing nothing is never punished, so a reward for time may teach only that"
    # On the win.
    NO_WIN = "a search reached no win; 'retro-dqn solve' can look for longer"
    FALSE_WIN = "the fight seemed to go on after what counts as a win"
    NO_WIN_AT_THE_MARK = "no win was found at second {:.1f} of the recording, so none is defined"
    WIN_IS_A_GUESS = "{}, so what counts as a win may be something else"
    # On the ending.
    NO_ENDING = "no sign of a lost game was found, so only a time limit ends an episode"
    NO_LOSS = "no trial was lost, so the ending has not been seen in real play"
    ENDS_AT_ONCE = "an episode ended as soon as it began"
    STUCK = "in a trial the game stopped responding for good, and the episode went on"
    BEGAN_AGAIN = "in a trial the score was cleared, as for a new game, and the episode went on"
    FALSE_LOSS = "the game seemed to go on after what counts as a loss"
    MORE_LIVES = "play came back after what counts as a loss, so that may be one life of several"


# Trials spoke against the rules. Every other code only says what they never came to see.
WRONG_ENDINGS = {Code.ENDS_AT_ONCE, Code.STUCK, Code.BEGAN_AGAIN, Code.FALSE_LOSS, Code.MORE_LIVES}
FAILURES = WRONG_ENDINGS | {Code.NO_REWARD, Code.PACING, Code.IDLING_IS_SAFE, Code.FALSE_WIN}


@dataclass(frozen=True)
class Finding:
    code: Code
    details: tuple[object, ...] = ()

    def __str__(self) -> str:
        return self.code.value.format(*self.details)

    def as_json(self) -> dict[str, str]:
        return {"code": self.code.name.lower(), "message": str(self)}
