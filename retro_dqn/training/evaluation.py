"""Play whole episodes with a fixed policy. Imports no torch."""

import logging
import math
import random
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from retro_dqn.agents.players import Player
from retro_dqn.config.seeds import derive_seed, fresh_seed
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.spec import Spec
from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.records.scores import Score
from retro_dqn.records.spaces import Action
from retro_dqn.records.steps import Episode, Steps
from retro_dqn.setup.models import OpenPlayer
from retro_dqn.workers.restarts import Restarts

log = logging.getLogger("retro_dqn")

STALL_STEPS = 1_000  # no scored game is cut short in a briefer stall
_LONG_STALL_STEPS = 3_000  # after which a user is told why the wait goes on
# A game is long past both of these.
_LONG_GAME_STEPS = 1_500
_LONG_SHARE_OF_BUDGET = 0.15


@dataclass(frozen=True)
class Games:
    """Which games to play. Each has a seed of its own, from `seed` and its number."""

    seed: int
    count: int
    first: int = 0
    step_budget: float = math.inf  # no game begins past this many steps, and none is cut by it
    start: Start = field(default_factory=Start)  # what all of their starts have in common
    takes_states_in_turn: bool = True  # so that each start state is scored
    films: bool = False  # the first env's steps

    def has_room_after(self, episode: Episode, steps_taken: int) -> bool:
        """Whether another game begins. After a long one, it would end far past the budget."""
        is_long = episode.steps > max(_LONG_SHARE_OF_BUDGET * self.step_budget, _LONG_GAME_STEPS)
        return steps_taken < self.step_budget and not is_long

    def rng_of(self, number: int) -> random.Random:
        """For the player's random actions."""
        return random.Random(derive_seed(self.seed, "dice", number))

    def start_of(self, spec: Spec, number: int) -> Start:
        start = self.start._replace(seed=derive_seed(self.seed, "episode", number))
        if self.takes_states_in_turn and spec.state_names:
            return start._replace(state_number=number % len(spec.state_names))
        return start


@dataclass(eq=False)
class Rollout:
    """One game, as far as it has been played."""

    number: int
    rng: random.Random
    actions: list[Action] = field(default_factory=list)
    last_values: np.ndarray = field(default_factory=lambda: np.zeros(0))  # of each action
    episode: Episode | None = None


class Played(NamedTuple):
    score: Score
    rollouts: list[Rollout]  # one for each of the score's episodes


# Is called after each step, with the games in play by their envs.
Watcher = Callable[[Steps, Mapping[int, Rollout]], None]


def as_at_the_cap(episode: Episode, last_reward: float, spec: Spec, start: Start) -> Episode:
    """A game that was cut short in a stall gets what the rest of that stall would have cost."""
    if episode.ending != "no_progress":
        return episode
    time_reward = spec.reward_per_frame * spec.env.frame_skip
    reward = last_reward if start.stalls_only_in_loops else time_reward
    steps_left = start.step_cap(spec.env.max_steps) - episode.steps
    return replace(episode, raw_return=episode.raw_return + reward * steps_left)


def _choose_actions(
    envs: VectorEnv, player: Player, playing: Mapping[int, Rollout]
) -> list[Action]:
    space = envs.spec.action_space
    greedy, values = player.decide(envs.observations[list(playing)])
    for rollout, action, row in zip(playing.values(), space.unbatch(greedy), values, strict=True):
        rollout.actions.append(player.choose(action, row, space, rollout.rng))
        rollout.last_values = row
    return [rollout.actions[-1] for rollout in playing.values()]


def _steps_by_batch(
    envs: VectorEnv,
    player: Player,
    playing: Mapping[int, Rollout],
    films: bool,
    should_stop: Callable[[], bool],
) -> Iterator[Steps]:
    """Until the caller has emptied `playing`. Where there are several batches, the others step
    while one's actions are chosen. The order is fixed, so a seed repeats.
    """
    idle, stepping = list(envs.batches), deque[range]()
    while playing and not should_stop():
        for batch in idle:
            if rollouts := {env: playing[env] for env in batch if env in playing}:
                actions = _choose_actions(envs, player, rollouts)
                envs.send(list(rollouts), actions, films and 0 in rollouts)
                stepping.append(batch)
        idle = [stepping.popleft()]
        yield envs.recv()
    for _ in stepping:
        envs.recv()


def _say_why_it_goes_on(spec: Spec, start: Start) -> None:
    log.info(
        "A game has had no reward for %s steps. It plays to its end, or to the cap of %s. For a "
        "shorter game, give --set env.max_steps=N.",
        *(f"{_LONG_STALL_STEPS:,}", f"{start.step_cap(spec.env.max_steps):,}"),
    )


def play_episodes(
    envs: VectorEnv,
    player: Player,
    games: Games,
    watchers: Sequence[Watcher] = (),
    should_stop: Callable[[], bool] = lambda: False,
) -> Played:
    """If it is stopped, the score is of the games before the first unfinished one.

    So a quick game takes no slow one's place.
    """
    spec, steps_taken, has_told = envs.spec, 0, False
    if not games.start.stall_steps and player.repeats_itself(spec.env.sticky):
        start = games.start._replace(stall_steps=STALL_STEPS, stalls_only_in_loops=True)
        games = replace(games, start=start)
    playing: dict[int, Rollout] = {}  # by env
    begun: dict[int, Rollout] = {}  # by number

    def begin(env: int, number: int) -> Start:
        playing[env] = begun[number] = Rollout(number, games.rng_of(number))
        return games.start_of(spec, number)

    envs.reset({env: begin(env, games.first + env) for env in range(min(len(envs), games.count))})
    for steps in _steps_by_batch(envs, player, playing, games.films, should_stop):
        steps_taken += len(steps.envs)
        for watcher in watchers:
            watcher(steps, playing)
        if not has_told and _LONG_STALL_STEPS in steps.results["stalled_steps"]:
            _say_why_it_goes_on(spec, games.start)
            has_told = True
        for env in steps.started:  # its worker was lost, and it is played again
            envs.reset({env: begin(env, playing[env].number)})
        for row, episode in steps.episodes.items():
            env, reward = int(steps.envs[row]), float(steps.results["reward"][row])
            playing.pop(env).episode = as_at_the_cap(episode, reward, spec, games.start)
            if len(begun) < games.count and games.has_room_after(episode, steps_taken):
                envs.reset({env: begin(env, games.first + len(begun))})
    scored = [*takewhile(lambda rollout: rollout.episode, begun.values())]
    choices = spec.action_space.choices
    counts = Counter(chain.from_iterable(r.actions for r in begun.values()) if choices else ())
    score = Score(
        [rollout.episode for rollout in scored if rollout.episode],
        {name: counts[action] for action, name in enumerate(choices)},
        max_steps=games.start.step_cap(spec.env.max_steps),
    )
    return Played(score, scored)


def score_player(
    spec: Spec,
    player: Player,
    episodes: int,
    seed: int,
    should_stop: Callable[[], bool] = lambda: False,
) -> Score:
    count, restarts = min(spec.env.workers or 1, episodes), Restarts(is_stopping=should_stop)
    with VectorEnv(spec, count, 2, restarts) as envs:
        return play_episodes(envs, player, Games(seed, episodes), (), should_stop).score


@dataclass(frozen=True)
class Evaluation(Score):
    game: str
    model: Path | None
    seed: int
    challenge: str | None = None
    # What the user's own choice of files changed from the rules that the model was trained on.
    other_rules: Sequence[str] = ()

    def as_json(self) -> dict[str, Any]:
        about = {"game": self.game, "model": self.model and str(self.model), "seed": self.seed}
        return (
            about
            | {"challenge": self.challenge, "other_rules": self.other_rules}
            | super().as_json()
        )

    def __str__(self) -> str:
        challenge = f", {self.challenge}" * bool(self.challenge)
        return f"{self.game}{challenge}, seed {self.seed}: {super().__str__()}"


def evaluate_player(
    opened: OpenPlayer,
    episodes: int,
    seed: int | None,
    play: Callable[[Spec, Player, int, int], Score] = score_player,
) -> Evaluation:
    seed = fresh_seed() if seed is None else seed
    score = play(opened.spec, opened.player, episodes, seed)
    about = opened.spec.name, opened.weights, seed, opened.spec.challenge
    return Evaluation(
        score.episodes, score.action_counts, *about, opened.other_rules, max_steps=score.max_steps
    )
