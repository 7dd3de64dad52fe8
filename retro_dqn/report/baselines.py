"""What random play and the best held action score, in the time that a report has."""

import random
import time
from dataclasses import dataclass

from retro_dqn.envs.env import Env
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.spec import Spec
from retro_dqn.records.scores import Score
from retro_dqn.records.steps import Episode
from retro_dqn.training.evaluation import Games, as_at_the_cap
from retro_dqn.workers.pool import Job, WorkerPool

SEED = 2**31  # no run draws it
_EPISODES = 12
_SECONDS = 3  # of each of two workers
_SPARE_SECONDS = 60
_HELD_START = Start(stall_steps=200, stalls_only_in_loops=True)


@dataclass(frozen=True)
class Baseline:
    """`unfinished` is its first episode so far, where there was no time for a whole one."""

    name: str
    score: Score
    unfinished: Episode | None = None

    @property
    def corrected_return(self) -> float:
        if self.unfinished:
            return self.unfinished.corrected_return
        return self.score.mean_corrected_return


def _play(env: Env, held: int | None, numbers: range, seconds: float) -> Baseline:
    spec, deadline, rng, episodes = env.spec, time.monotonic() + seconds, random.Random(0), []
    name = "random play" if held is None else f"holding {spec.action_names[held]}"
    games = Games(SEED, len(numbers), start=Start() if held is None else _HELD_START)
    for number in numbers:
        env.reset(games.start_of(spec, number))
        while True:
            step = env.step(spec.action_space.sample(rng) if held is None else held)[1]
            if step.episode:
                episodes.append(as_at_the_cap(step.episode, step.reward, spec, games.start))
                break
            if time.monotonic() > deadline:
                so_far = None if episodes else env.episode_so_far("step_cap", None)
                return Baseline(name, Score(episodes, {}), so_far)
    return Baseline(name, Score(episodes, {}))


def play_baselines(pool: WorkerPool, spec: Spec, random_play: Score | None) -> list[Baseline]:
    """The best held action is chosen by one episode of each, and scored on others."""

    def job(held: int | None, numbers: range, share: float) -> Job[Baseline]:
        return Job(_play, (held, numbers, share * _SECONDS), _SECONDS + _SPARE_SECONDS)

    count = len(spec.action_space.choices)
    tries = pool.results(job(action, range(1), 1 / count) for action in range(count))
    best = sorted(range(count), key=lambda action: -tries[action].corrected_return)[:1]
    others = [*[None] * (not random_play), *best]
    played = pool.results(job(held, range(1, _EPISODES + 1), 0.5) for held in others)
    return [Baseline("random play", random_play), *played] if random_play else played
