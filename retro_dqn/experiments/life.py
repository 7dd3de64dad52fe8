"""Whether a variable that is named like lives or health falls as those do."""

import random
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from retro_dqn.envs.games.counters import Counters, Hits
from retro_dqn.experiments.inputs import FRAMES_PER_SAMPLE, favoured_way
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.experiments.tracer import GameTracer
from retro_dqn.integration.actions import Gamepad, needs_six_buttons
from retro_dqn.integration.inputs import parse_actions
from retro_dqn.integration.loader import Integration
from retro_dqn.integration.rules import term_reward

_NAME = re.compile(r"((player|hero|my|p)1?[ _-]?)?(lives|life|health|hp)", re.IGNORECASE)
_PLAY_FRAMES = 2_400
_ROUNDS = 4  # of two plays each
_LONGEST_HOLD_STEPS = 12
_FAVOURED_SHARE = 0.6
_LEAST_FRAMES_FOR_EACH_HIT = 30  # what falls more often is an animation, or a wrong address


class _Moves(NamedTuple):
    """The frames of one play on which a variable began to fall, or to rise."""

    falls: list[int]
    rises: list[int]


def life_candidates(game: Integration) -> list[str]:
    """The likeliest first: what ends an episode, and then lives, which also fall in a pit."""
    terms, ending = game.scenario.player_reward.terms, game.scenario.done.variable_names
    named = [name for name in sorted(game.variables) if _NAME.fullmatch(name)]
    own = [name for name in named if name not in terms or term_reward(terms[name], -1) <= 0]
    return sorted(own, key=lambda name: (name not in ending, not name.lower().endswith("lives")))


def _random_play(tracer: GameTracer, actions: Mapping[str, str], seed: int) -> np.ndarray:
    """Most plays favour one direction, as enemies may wait further on."""
    combos, rng = parse_actions(actions, tracer.console, "the actions"), random.Random(seed)
    pad, way = Gamepad(combos, tracer.console, FRAMES_PER_SAMPLE), favoured_way(seed)
    favoured = [n for n, buttons in enumerate(actions.values()) if way and way in buttons.upper()]
    tracer.emulator.plug_pad(needs_six_buttons(combos, tracer.console))
    frames: list[np.ndarray] = []
    while len(frames) < _PLAY_FRAMES:
        is_favoured = favoured and rng.random() < _FAVOURED_SHARE
        action = rng.choice(favoured if is_favoured else range(len(combos)))
        steps = rng.randint(1, _LONGEST_HOLD_STEPS)
        frames += [pad.next_frame(action) for _ in range(steps * FRAMES_PER_SAMPLE)]
    return np.array(frames[:_PLAY_FRAMES])


def _moves(
    tracer: GameTracer, names: Sequence[str], actions: Mapping[str, str], seed: int
) -> dict[str, _Moves]:
    inputs, frame = _random_play(tracer, actions, seed), 0
    counters = {name: Counters(tracer.game, tracer.emulator.read, name) for name in names}
    moves = {name: _Moves([], []) for name in names}
    while frame < len(inputs):
        tracer.begin_episode(seed + frame)
        runs = {name: (Hits(), Hits()) for name in names}
        for counter in counters.values():
            counter.restart()
        for _ in tracer.frames_of_episode(inputs[frame:]):
            frame += 1
            for name, (falls, rises) in runs.items():
                change = counters[name].follow(tracer.is_over)[1]
                if falls.begins(change):
                    moves[name].falls.append(frame)
                if rises.begins(-change):
                    moves[name].rises.append(frame)
    return moves


def _is_life(plays: Sequence[_Moves]) -> bool:
    """It falls far more often than it rises, and not at set times as a timer does."""
    falls, rises = (sum(map(len, frames)) for frames in zip(*plays, strict=True))
    is_timer = all(play.falls == plays[0].falls for play in plays)
    is_restless = falls * _LEAST_FRAMES_FOR_EACH_HIT > len(plays) * _PLAY_FRAMES
    return falls >= 2 * rises and not (is_timer or is_restless)


def find_life(pool: TracerPool, game: Integration, actions: Mapping[str, str]) -> str | None:
    names, plays = life_candidates(game), list[dict[str, _Moves]]()
    confirmed: list[str] = []
    for first in range(0, 2 * _ROUNDS, 2):
        plays += pool.map(_moves, [(names, actions, seed) for seed in (first, first + 1)])
        confirmed = [name for name in names if _is_life([play[name] for play in plays])]
        if confirmed[:1] == names[:1]:
            break
    return next(iter(confirmed), None)
