"""Practise what goes wrong: after most lost lives, go back to a moment shortly before.

The steps then go to the attacks that still land, and none to a death screen. Where play
stalls, it goes back to the frontier instead.
"""

import math
import random
from collections import deque

from retro_dqn.config.schema import PlayerPosition
from retro_dqn.envs.env import Env
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.spec import GameSpec, Spec
from retro_dqn.envs.start_chooser import StartChooser
from retro_dqn.envs.views.player import read_position
from retro_dqn.starts.frontier import TRUE_START, Frontier, Point

_STEPS_BETWEEN_SNAPSHOTS = 4
# Counted from the last moment at which the player had control.
_FEWEST_SNAPSHOTS_BACK, _MOST_SNAPSHOTS_BACK = 2, 8
# The other losses stand, so that no env stays at one that it cannot avoid.
_REWIND_PROBABILITY = 0.9
_PLACE_PIXELS = 24  # about a ledge
_DECIMALS = 6  # of progress, so that sums in another order are equal


def roaming_player(spec: Spec) -> PlayerPosition | None:
    """One that moves only along a line has no way to search for, and time must go on."""
    player = spec.env.player
    return player if player and None not in (player.x.address, player.y.address) else None


def why_no_rewinding(spec: Spec) -> str | None:
    if not isinstance(spec, GameSpec):
        return f"{spec.name} has no snapshots"
    if not (spec.life_name or roaming_player(spec)):
        return f"{spec.name} names no 'life' variable, and has no player that is known to roam"
    if spec.integration.scenario.uses_lua:
        return "no snapshot holds the state of a Lua script"
    return None


class Rewinder(StartChooser):
    is_scored = False

    def __init__(self, share: float, delay_steps: int, seed: int = 0) -> None:
        """`delay_steps` lie between the player's loss of control and the fall of `life`."""
        self.share, self._delay_steps = share, delay_steps
        self._rng = random.Random(f"rewinding {seed}")
        self._delay = math.ceil(delay_steps / _STEPS_BETWEEN_SNAPSHOTS)
        self._points: deque[Point] = deque(maxlen=self._delay + 3 * _MOST_SNAPSHOTS_BACK)
        self._began = TRUE_START
        self._frontier = Frontier(self._rng)

    def start(self, env: int, seed: int) -> Start:
        return Start(seed, chooser=Rewinder(self.share, self._delay_steps, seed))

    def after_step(self, env: Env, reward: float, life_lost: bool, has_ended: bool) -> Start | None:
        point = self._next_point(env, life_lost, has_ended)
        self._began = point or (TRUE_START if has_ended else self._began)
        return point.start if point else None

    def _next_point(self, env: Env, life_lost: bool, has_ended: bool) -> Point | None:
        if life_lost and self._points and self._rng.random() < _REWIND_PROBABILITY:
            back = self._delay + self._rng.randint(_FEWEST_SNAPSHOTS_BACK, _MOST_SNAPSHOTS_BACK)
            for _ in range(min(back, len(self._points)) - 1):
                self._points.pop()
            return self._points[-1]
        spec, stats = env.spec, env.stats
        gained = stats.corrected_return - min(spec.reward_per_frame, 0) * stats.frames
        progress = round(self._began.progress + gained, _DECIMALS)
        if has_ended:
            self._frontier.clear()
            self._points.clear()
        elif point := self._frontier.after_step(progress):
            self._points.clear()
            return point
        elif stats.steps % _STEPS_BETWEEN_SNAPSHOTS == 0:
            self._points.append(Point(progress, Start(state=env.midgame(), earned=env.earned)))
            if player := roaming_player(spec):
                x, y = read_position(player, env.retro_game.memory, spec.screen_shape)
                self._frontier.note((x // _PLACE_PIXELS, y // _PLACE_PIXELS), self._points[-1])
        return None
