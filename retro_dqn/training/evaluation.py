"""Play whole episodes with a fixed policy. Imports no torch."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from retro_dqn.envs.frames import FrameStacks
from retro_dqn.envs.pool import EmulatorPool
from retro_dqn.errors import UserError, suggestion
from retro_dqn.records import Episode, Moment
from retro_dqn.scores import Score
from retro_dqn.training.seeds import derive_seed

# Observations [batch, ...] to a value for each action [batch, action].
Valuer = Callable[[np.ndarray], np.ndarray]
# Is shown each decision of the first worker.
Viewer = Callable[[Moment], None]


@dataclass(frozen=True)
class Player:
    values: Valuer
    epsilon: float


def simple_player(policy: str, action_names: list[str]) -> Player:
    """From "random" or "hold:ACTION"."""
    kind, _, held = policy.partition(":")
    values = np.zeros(len(action_names), np.float32)
    if kind.lower() == "hold":
        names = [name.lower() for name in action_names]
        if held.lower() not in names:
            raise UserError(
                f"--policy: '{held}' is not an action. {suggestion(held, action_names)}"
            )
        values[names.index(held.lower())] = 1
    elif policy.lower() != "random":
        raise UserError(f"--policy: '{policy}' is not known. Write random or hold:ACTION.")
    return Player(lambda batch: np.tile(values, (len(batch), 1)), 0.0 if values.any() else 1.0)


@dataclass
class _Attempt:
    number: int
    dice: random.Random
    return_so_far: float = 0.0


def play_episodes(
    pool: EmulatorPool,
    player: Player,
    episodes: int,
    seed: int,
    step_budget: int | None = None,
    viewers: Sequence[Viewer] = (),
    movie_path: Callable[[int], Path] | None = None,
    should_stop: Callable[[], bool] = lambda: False,
) -> Score:
    """Each episode has a seed of its own, and every one begun is finished, so that the score
    favours neither short episodes nor a worker count. None begins past the `step_budget`.
    """
    spec = pool.spec
    stacks = FrameStacks(len(pool), spec.env.frame_stack, spec.frame_shape)
    counts = np.zeros(len(spec.actions), np.int64)
    playing: dict[int, _Attempt] = {}
    finished: dict[int, Episode] = {}

    def begin_next(worker: int) -> None:
        number = len(finished) + len(playing)
        if number < episodes and (step_budget is None or counts.sum() < step_budget):
            movie = movie_path(number) if movie_path else None
            pool.reset(worker, derive_seed(seed, "episode", number), movie)
            stacks.begin(worker, pool.first_frames[worker])
            playing[worker] = _Attempt(number, random.Random(derive_seed(seed, "dice", number)))

    for worker in range(len(pool)):
        begin_next(worker)
    while playing and not should_stop():
        workers = list(playing)
        values = player.values(stacks.observations[workers])
        actions = values.argmax(axis=1).tolist()
        for row, worker in enumerate(workers):
            if playing[worker].dice.random() < player.epsilon:
                actions[row] = playing[worker].dice.randrange(len(counts))
            counts[actions[row]] += 1
            pool.send(worker, actions[row], screens=bool(viewers) and worker == 0)
        steps = [pool.receive(worker) for worker in workers]
        stacks.push(workers, pool.frames[workers])
        for row, (worker, step) in enumerate(zip(workers, steps, strict=True)):
            attempt = playing[worker]
            attempt.return_so_far += step.reward
            if step.screens:
                so_far = attempt.return_so_far
                for viewer in viewers:
                    viewer(Moment(step.screens, actions[row], values[row], so_far, step.episode))
            if step.episode:
                finished[playing.pop(worker).number] = step.episode
                begin_next(worker)
    if movie_path:
        for worker in playing:
            pool.stop_movie(worker)
    in_order = [finished[number] for number in sorted(finished)]
    return Score(in_order, dict(zip(spec.action_names, counts.tolist(), strict=True)))
