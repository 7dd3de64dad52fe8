"""Whether the actions that are found for an Atari game do what ale-py's minimal set does.

Both sets are played, with their buttons held, from moments of fresh random play. They match if, at
nine moments in ten, what each action of either does is done by one of the other, and no action
beyond the minimal set only copies another.
"""

import random
import time
from collections.abc import Sequence

import numpy as np

from benchmarks.atari_100k import GAMES
from benchmarks.common import Result
from benchmarks.race import SCORING_SEED
from retro_dqn.config.schema import GameChoice
from retro_dqn.experiments.effects import Effects, Press
from retro_dqn.experiments.folder_actions import find_folder_actions
from retro_dqn.experiments.inputs import DIRECTIONS, pressing
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.experiments.tracer import GameTracer
from retro_dqn.integration.folders import find_game
from retro_dqn.setup.games.console import open_console_game

# stable-retro's core moves the second paddle with these.
_OTHER_BUTTONS = {"Pong": {"RIGHT": "UP", "LEFT": "DOWN"}}
_MOMENTS = 40
_STEPS_BETWEEN_MOMENTS = 37
_FRAMES = 24
_LEAST_SHARE = 0.9  # of the moments


def minimal_set(game: str) -> list[str]:
    import ale_py
    import gymnasium

    gymnasium.register_envs(ale_py)
    with gymnasium.make(f"ALE/{game}-v5") as env:
        meanings = env.unwrapped.get_action_meanings()
    buttons = {way: way for way in DIRECTIONS} | {"FIRE": "BUTTON"} | _OTHER_BUTTONS.get(game, {})
    return ["+".join(b for word, b in buttons.items() if word in m) or "NOOP" for m in meanings]


def _moments(tracer: GameTracer, actions: Sequence[str]) -> list[bytes]:
    rng, moments = random.Random(SCORING_SEED), list[bytes]()
    tracer.begin_episode(0)
    while len(moments) < _MOMENTS:
        snapshot = tracer.snapshot()
        steps = [
            pressing(tracer.console, rng.choice(actions)) for _ in range(_STEPS_BETWEEN_MOMENTS)
        ]
        list(tracer.frames_of_episode(np.vstack(steps)))
        if tracer.is_over:
            tracer.begin_episode(0)
        else:
            moments.append(snapshot)
    return moments


def compare(name: str) -> Result:
    game = open_console_game(find_game(f"{name}-Atari2600"), GameChoice(), True).integration
    minimal, began = minimal_set(name), time.monotonic()
    with TracerPool(game.rom, game.states[0], game) as pool:
        found = find_folder_actions(pool, game)
        seconds = time.monotonic() - began
        effects = Effects(pool, pool.call(_moments, minimal))
        held = [action.replace("tap ", "").replace("turbo ", "") for action in found]
        ours, theirs = (
            effects.of((Press("NOOP", 0), Press(action, _FRAMES)) for action in actions)
            for actions in (held, minimal)
        )
    same = ours[:, None] == theirs  # [found, minimal, moment]
    is_offered = same.any(axis=0).mean(axis=1) >= _LEAST_SHARE
    is_minimal = same.any(axis=1).mean(axis=1) >= _LEAST_SHARE
    is_named = [{*a.split("+")} in [{*m.split("+")} for m in minimal] for a in held]
    is_a_copy = [(ours[:n] == effect).all(axis=1).any() for n, effect in enumerate(ours)]
    faults = {
        "missing": [action for n, action in enumerate(minimal) if not is_offered[n]],
        "extra": [
            action
            for n, action in enumerate(found)
            if not is_named[n] and (is_a_copy[n] or not is_minimal[n])
        ],
    }
    counts = {"found": len(found), "minimal": len(minimal), "seconds": round(seconds, 1)}
    return counts | {"matches": not any(faults.values())} | faults


def compare_all() -> Result:
    games = {name: compare(name) for name in GAMES}
    return {"matches": sum(game["matches"] for game in games.values()), **games}
