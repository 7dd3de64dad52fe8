"""The last moment of a try from which the game can still be played."""

import random
from collections import deque
from dataclasses import replace

import numpy as np

from retro_dqn.envs.env import Env
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.games.midgame import Midgame
from retro_dqn.experiments.life_delay import LONGEST_DELAY_FRAMES

_STEPS_BETWEEN_MOMENTS, _MOST_MOMENTS, _RANDOM_TRIES = 8, 64, 8


def _can_go_on(env: Env, moment: Midgame) -> bool:
    """Whether some play from there meets no ending but a win."""
    game, count, rng = env.retro_game, len(env.spec.action_names), random.Random(0)
    steps = LONGEST_DELAY_FRAMES // env.spec.env.frame_skip
    tries = [[action] * steps for action in range(count)]
    tries += [
        [*np.repeat(rng.choices(range(count), k=steps), 4)][:steps] for _ in range(_RANDOM_TRIES)
    ]
    assert moment.context
    for actions in tries:
        game.resume(moment, moment.context)
        if not any(game.advance(action).terminated for action in actions) or game.finish():
            return True
    return False


def last_playable(env: Env, actions: bytes) -> tuple[int, bytes, np.ndarray] | None:
    """The steps that lead there, its state and its screen."""
    env.reset(Start(0))
    game, moments = env.retro_game, deque[tuple[int, Midgame, np.ndarray]](maxlen=_MOST_MOMENTS)
    for steps, action in enumerate(actions, 1):
        if game.advance(action).terminated:
            break
        if (len(actions) - steps) % _STEPS_BETWEEN_MOMENTS == 0:
            moment = replace(game.midgame(), data=game.emulator.zeroed_snapshot())
            moments.append((steps, moment, game.screen()))
    playable = ((n, m.data, screen) for n, m, screen in reversed(moments) if _can_go_on(env, m))
    return next(playable, None)
