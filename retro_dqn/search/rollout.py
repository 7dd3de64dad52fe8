"""What a worker does in a search: return to a cell, and play on from it."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import replace

from retro_dqn.archive.screens import screen_key
from retro_dqn.envs.env import Env
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.spec import GameSpec
from retro_dqn.search.cells import SearchCell

_STEPS_BETWEEN_CELLS = 6
MOST_STEPS = 200  # of one rollout
# A rollout ends after the fewest steps with no reward, and up to one more for each try of its tier.
_FEWEST_WAITED_STEPS = 12
_MOST_TRIES_COUNTED = 100
_LONGEST_HOLDS = (2, 8, 8, 24)


def started_env(spec: GameSpec) -> Env:
    """The Atari core plays differently until it has loaded a state."""
    env = Env(spec)
    env.reset(Start(0))
    return env


def random_actions(rng: random.Random, count: int, history: bytes) -> Iterator[int]:
    """Held for a few steps each. Every rollout has its own taste, so some fire or run throughout.

    Half of them draw on the actions that led to their cell, which have worked so far.
    """
    weights = [rng.expovariate(1) ** 2 for _ in range(count)]
    longest, imitates = rng.choice(_LONGEST_HOLDS), rng.random() < 0.5
    while True:
        if imitates and history and rng.random() < 0.7:
            action = rng.choice(history[-200:])
        else:
            action = rng.choices(range(count), weights)[0]
        yield from [action] * rng.randint(1, longest)


def play_on(
    env: Env, start: SearchCell, actions: Iterable[int], snapshots: bool
) -> Iterator[SearchCell]:
    """From an env that stands at `start`: a cell at each reward, hit and ending, and between."""
    game, for_time = env.retro_game, env.spec.reward_per_frame
    taken, last = bytearray(start.actions), start
    raw_return, progress, hits = start.raw_return, start.progress, start.hits
    for action in actions:
        step = game.advance(action)
        taken.append(action)
        raw_return, hits = raw_return + step.reward, hits + step.life_lost
        gain = step.reward + step.correction - for_time * step.frame_count
        progress = round(progress + gain, 6)
        ended = step.terminated or len(taken) >= env.spec.env.max_steps
        has_gained = progress > last.progress
        is_new_tier = (progress, hits) != (last.progress, last.hits)
        if ended or is_new_tier or len(taken) - last.steps >= _STEPS_BETWEEN_CELLS:
            last = SearchCell(
                actions=bytes(taken),
                raw_return=raw_return,
                progress=progress,
                hits=hits,
                place=screen_key(game.screen()),
            )
            if ended:
                yield replace(last, ended=True, won=game.finish() and step.terminated)
                return
            last.visits = 0 if has_gained else 1  # the moment of a reward is tried first
            if snapshots:
                last.midgame = replace(game.midgame(packed=True), frame=None)
            yield last


def explore(
    env: Env, start: SearchCell, seed: int, tries: int, snapshots: bool
) -> tuple[list[SearchCell], int]:
    """The cells met, and the steps taken.

    It ends at a hit or when no reward comes for a while, which grows with a tier's `tries`.
    """
    game, found = env.retro_game, []
    if start.midgame:
        game.resume(start.midgame)
    else:
        env.reset(Start(0))
        for action in start.actions:
            game.advance(action)
    rng, rewarded = random.Random(seed), start
    wait = _FEWEST_WAITED_STEPS + min(tries, _MOST_TRIES_COUNTED) * rng.random() ** 2
    actions = random_actions(rng, len(env.spec.action_names), start.actions)
    for cell in play_on(env, start, actions, snapshots):
        found.append(cell)
        rewarded = cell if cell.progress > rewarded.progress else rewarded
        is_spent = cell.steps - rewarded.steps >= wait or cell.steps - start.steps >= MOST_STEPS
        if cell.hits > start.hits or is_spent:
            break
    return found, found[-1].steps - (start.steps if start.midgame else 0)


def replay(env: Env, actions: bytes) -> list[SearchCell]:
    """What these actions really meet, from a reset and with no snapshot."""
    env.reset(Start(0))
    return list(play_on(env, SearchCell(), actions, snapshots=False))
