"""A paddle that is played with the pad needs several frames of a press before it moves.

An agent's press of one step then does nothing, and one of two goes too far. With both of its
directions held, the paddle stands still but keeps its speed, and the next press moves it at once.
"""

from collections.abc import Sequence

from retro_dqn.experiments.effects import (
    LEAD_FRAMES,
    PRESS_FRAMES,
    RELEASE,
    Combination,
    Effects,
    Press,
    Presses,
    action_of,
    attempt,
)
from retro_dqn.experiments.inputs import FRAMES_PER_SAMPLE

_AXES = ("LEFT", "RIGHT"), ("UP", "DOWN")
_LEAST_SHARE = 1 / 6  # of the moments. At the others, it may lie at either end


def _short_press(way: str, rest: Combination) -> Presses:
    after = Press(action_of(rest), PRESS_FRAMES - FRAMES_PER_SAMPLE)
    return Press(action_of(rest), LEAD_FRAMES), Press(way, FRAMES_PER_SAMPLE), after, RELEASE


def _is_a_paddle(effects: Effects, axis: Combination) -> bool:
    """Each test narrows the moments for the next, so most games cost only the first."""
    way = axis[0]
    tests = [
        (attempt((way,)), True),
        (_short_press(way, ()), False),
        (attempt(axis, axis), False),
        (_short_press(way, axis), True),
    ]
    fewest = _LEAST_SHARE * len(effects)
    for presses, moves in tests:
        differs = effects.differ([(presses, attempt(()))])[0]
        effects = effects.at((differs == moves).nonzero()[0].tolist())
        if len(effects) < fewest:
            return False
    return True


def with_paddle_ready(effects: Effects, actions: Sequence[str]) -> list[str]:
    """If the game has a paddle, the actions that do not move it hold both of its directions."""
    axes = (axis for axis in _AXES if {*axis} <= {*actions} and _is_a_paddle(effects, axis))
    if not (axis := next(axes, None)):
        return [*actions]

    def ready(action: str) -> str:
        buttons = [button for button in action.split("+") if button != "NOOP"]
        return action if {*axis} & {*buttons} else action_of([*axis, *buttons])

    return [*map(ready, actions)]
