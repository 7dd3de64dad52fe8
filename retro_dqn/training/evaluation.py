"""Play whole episodes with a fixed policy. Imports no torch."""

import logging
import math
import random
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, takewhile
from pathlib import Path
from typing import Any

from retro_dqn.agents.players import Player
from retro_dqn.config.seeds import derive_seed, fresh_seed
from retro_dqn.emulation.movie_log import Recorded
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.spec import Spec
from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.records.scores import Score
from retro_dqn.records.spaces import Action
from retro_dqn.records.steps import Episode, Steps, StepView
from retro_dqn.setup.models import OpenPlayer
from retro_dqn.workers.restarts import Restarts

log = logging.getLogger("retro_dqn")

_STALL_STEPS = 1_000
_LONG_WAIT_STEPS, _LONG_GAME_STEPS = 3_000, 10_000
_SHARE_OF_TIME_FOR_SEVERAL = 0.25

# Is called with each step of the first env.
Viewer = Callable[[StepView], None]


@dataclass
class Rollout:
    """One episode of an evaluation, as far as it has been played."""

    number: int
    rng: random.Random
    actions: list[Action] = field(default_factory=list)
    last_gain_step: int = 0
    corrected_return: float = 0.0
    last_value: float = 0.0
    episode: Episode | None = None


def show_step(
    envs: VectorEnv,
    view: StepView,
    viewers: Sequence[Viewer],
    should_stop: Callable[[], bool],
    run_on_seconds: float = 0,
) -> None:
    """Env 0's last step, and what follows it."""
    for number, footage in enumerate(chain([envs.footage()], envs.run_on(run_on_seconds))):
        if number and should_stop():
            break
        for viewer in viewers:
            viewer(view.showing(footage))


def played_to_the_cap(episode: Episode, reward: float, max_steps: int) -> Episode:
    """Every further step of a stalled game would bring the same reward."""
    if episode.ending != "no_progress":
        return episode
    return replace(episode, raw_return=episode.raw_return + reward * (max_steps - episode.steps))


def episode_start(spec: Spec, seed: int, number: int) -> Start:
    """Episodes take the start states in turn, so that each is scored."""
    count = len(spec.state_names)
    weights = [float(state == number % count) for state in range(count)]
    return Start(derive_seed(seed, "episode", number), weights=weights)


def play_episodes(
    envs: VectorEnv,
    player: Player,
    episodes: int,
    seed: int,
    step_budget: int | None = None,
    viewers: Sequence[Viewer] = (),
    keep_movie: Callable[[Recorded], None] | None = None,
    should_stop: Callable[[], bool] = lambda: False,
    seconds: float = math.inf,
    first: int = 0,
    run_on_seconds: float = 0,
    rollouts: dict[int, Rollout] | None = None,
    takes_states_in_turn: bool = True,
    on_steps: Callable[[Steps, Mapping[int, Rollout]], None] | None = None,
) -> Score:
    """The score is of whole games, each with a seed of its own, numbered from `first`.

    None begins past the `step_budget`, or past half of the `seconds`. When those are over, it is of
    the games before the first unfinished one, so a quick game takes no slow one's place.
    `rollouts` gets every game that began, by its number. `on_steps` gets those in play, by env.
    """
    spec, steps_taken, began = envs.spec, 0, time.monotonic()
    space, end, has_warned = spec.action_space, first + episodes, bool(step_budget)
    playing: dict[int, Rollout] = {}
    begun = {} if rollouts is None else rollouts

    def begin(env: int, number: int) -> dict[int, Start]:
        rng = random.Random(derive_seed(seed, "dice", number))
        playing[env] = begun[number] = Rollout(number, rng)
        start = episode_start(spec, seed, number)._replace(records=bool(keep_movie))
        return {env: start if takes_states_in_turn else start._replace(weights=())}

    envs.end_stalls(_STALL_STEPS * player.repeats_itself(spec.env.sticky), range(len(envs)))
    envs.reset({env: begin(env, first + env)[env] for env in range(min(len(envs), episodes))})
    while playing and not should_stop() and (elapsed := time.monotonic() - began) <= seconds:
        active, film = list(playing), bool(viewers) and 0 in playing
        if not begun[first].episode and elapsed > _SHARE_OF_TIME_FOR_SEVERAL * seconds:
            active = [0]  # one whole game is a score, and several parts are none
        greedy, values = player.decide(envs.observations[active])
        actions = space.unbatch(greedy)
        for row, rollout in enumerate(playing[env] for env in active):
            actions[row] = player.choose(actions[row], values[row], space, rollout.rng)
            rollout.actions.append(actions[row])
            rollout.last_value = float(values[row].max())
        steps = envs.step(active, actions, film)
        steps_taken += len(active)
        if on_steps:
            on_steps(steps, playing)
        outcomes = steps.results[["corrected_so_far", "waited"]].tolist()
        for env, (so_far, waited) in zip(steps.envs, outcomes, strict=True):
            rollout = playing[env]
            rollout.corrected_return, length = so_far, len(rollout.actions)
            rollout.last_gain_step = length if waited else rollout.last_gain_step
            if step_budget and length == _LONG_GAME_STEPS:
                end = min(end, rollout.number + 1)
            if not has_warned and length - rollout.last_gain_step == _LONG_WAIT_STEPS:
                has_warned = True
                log.info(
                    "A game has had no reward for %s steps. It plays to its end, or to the cap of "
                    "%s. For a shorter game, give --set env.max_steps=N.",
                    *(f"{_LONG_WAIT_STEPS:,}", f"{spec.env.max_steps:,}"),
                )
        if film and 0 in steps.envs:
            row, result_row = active.index(0), steps.envs.tolist().index(0)
            outcome = steps.results["return_so_far"][result_row], steps.episodes.get(result_row)
            view = StepView([], actions[row], values[row], *outcome, player.value_kind)
            show_step(envs, view, viewers, should_stop, run_on_seconds * bool(view.episode))
        for env in steps.started:  # its worker was lost, and it is played again
            envs.reset(begin(env, playing[env].number))
        for row, episode in steps.episodes.items():
            rollout, reward = playing.pop(env := int(steps.envs[row])), steps.results["reward"][row]
            rollout.episode = played_to_the_cap(episode, float(reward), spec.env.max_steps)
            if keep_movie:
                keep_movie(envs.movie(env))
            number = first + len(begun)
            if number < end and steps_taken < (step_budget or math.inf) and elapsed < seconds / 2:
                envs.reset(begin(env, number))
        playing = {env: rollout for env, rollout in playing.items() if rollout.number < end}
    if keep_movie:
        for env in playing:
            keep_movie(envs.movie(env))
    scored = [*takewhile(lambda rollout: rollout.episode and rollout.number < end, begun.values())]
    watched = [*scored, *playing.values()] if should_stop() else scored
    counts = Counter(chain.from_iterable(r.actions for r in watched) if space.choices else ())
    return Score(
        [rollout.episode for rollout in scored if rollout.episode],
        {name: counts[action] for action, name in enumerate(space.choices)},
        max_steps=spec.env.max_steps,
    )


def score_player(
    spec: Spec,
    player: Player,
    episodes: int,
    seed: int,
    should_stop: Callable[[], bool] = lambda: False,
) -> Score:
    count, restarts = min(spec.env.workers or 1, episodes), Restarts(is_stopping=should_stop)
    with VectorEnv(spec, count, 1, restarts) as envs:
        return play_episodes(envs, player, episodes, seed, should_stop=should_stop)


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
