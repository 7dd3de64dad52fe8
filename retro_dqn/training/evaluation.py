"""Play whole episodes with a fixed policy. Imports no torch."""

import math
import random
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from retro_dqn.agents.players import Player
from retro_dqn.config.seeds import derive_seed, fresh_seed
from retro_dqn.envs.game import Start
from retro_dqn.envs.spec import Spec
from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.records.scores import Score
from retro_dqn.records.spaces import Action
from retro_dqn.records.steps import Episode, StepView
from retro_dqn.setup.models import OpenPlayer

# Is shown each step of the first env.
Viewer = Callable[[StepView], None]


@dataclass
class _Rollout:
    number: int
    rng: random.Random
    actions: list[Action] = field(default_factory=list)
    steps: int = 0
    return_so_far: float = 0.0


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


def play_episodes(
    envs: VectorEnv,
    player: Player,
    episodes: int,
    seed: int,
    step_budget: int | None = None,
    viewers: Sequence[Viewer] = (),
    movie_path: Callable[[int], Path] | None = None,
    should_stop: Callable[[], bool] = lambda: False,
    seconds: float = math.inf,
    first: int = 0,
    run_on_seconds: float = 0,
    taken: dict[int, list[Action]] | None = None,
) -> Score:
    """Each episode has a seed of its own, and every one begun is finished, so that the score
    favours neither short episodes nor a number of envs. None begins past the `step_budget`.

    Only `seconds` cuts episodes short, and none begins past the half of them. Episodes are
    numbered from `first`, and `taken` gets each one's actions by its number.
    """
    space, steps_taken, began = envs.spec.action_space, 0, time.monotonic()
    playing: dict[int, _Rollout] = {}
    finished: dict[int, Episode] = {}
    taken = {} if taken is None else taken

    def begin(env: int, number: int) -> dict[int, Start]:
        playing[env] = _Rollout(number, random.Random(derive_seed(seed, "dice", number)))
        movie = movie_path(number) if movie_path else None
        return {env: Start(derive_seed(seed, "episode", number), movie=movie)}

    envs.reset({env: begin(env, first + env)[env] for env in range(min(len(envs), episodes))})
    while playing and not should_stop():
        if (elapsed := time.monotonic() - began) > seconds and steps_taken:
            for cut in playing.values():
                finished[cut.number] = Episode(cut.return_so_far, cut.steps, "time_limit", None)
            break
        active, film = list(playing), bool(viewers) and 0 in playing
        greedy, values = player.decide(envs.observations[active])
        actions = space.unbatch(greedy)
        for row, rollout in enumerate(playing.values()):
            actions[row] = player.choose(actions[row], values[row], space, rollout.rng)
            rollout.actions.append(actions[row])
        steps = envs.step(active, actions, film)
        steps_taken += len(active)
        for env, so_far in zip(steps.envs, steps.results["return_so_far"].tolist(), strict=True):
            playing[env].steps += 1
            playing[env].return_so_far = so_far
        if film and 0 in steps.envs:
            row, result_row = active.index(0), steps.envs.tolist().index(0)
            outcome = steps.results["return_so_far"][result_row], steps.episodes.get(result_row)
            view = StepView([], actions[row], values[row], *outcome, player.value_kind)
            show_step(envs, view, viewers, should_stop, run_on_seconds * bool(view.episode))
        for env in steps.started:  # it was cut short, and is played again
            envs.reset(begin(env, playing[env].number))
        for row, episode in steps.episodes.items():
            rollout = playing.pop(env := int(steps.envs[row]))
            finished[rollout.number] = episode
            taken[rollout.number] = rollout.actions
            number = first + len(finished) + len(playing)
            is_in_budget = steps_taken < (step_budget or math.inf) and elapsed < seconds / 2
            if number < first + episodes and is_in_budget:
                envs.reset(begin(env, number))
    for env, rollout in playing.items():
        taken[rollout.number] = rollout.actions
        if movie_path:
            envs.abandon(env)
    counts = Counter(chain.from_iterable(taken.values()) if space.choices else ())
    in_order = [finished[number] for number in sorted(finished)]
    return Score(in_order, {name: counts[action] for action, name in enumerate(space.choices)})


def score_player(
    spec: Spec,
    player: Player,
    episodes: int,
    seed: int,
    should_stop: Callable[[], bool] = lambda: False,
) -> Score:
    with VectorEnv(spec, min(spec.env.workers or 1, episodes)) as envs:
        return play_episodes(envs, player, episodes, seed, should_stop=should_stop)


@dataclass(frozen=True)
class Evaluation(Score):
    game: str
    model: Path | None
    seed: int
    challenge: str | None = None

    def as_json(self) -> dict[str, Any]:
        about = {"game": self.game, "model": self.model and str(self.model), "seed": self.seed}
        return about | {"challenge": self.challenge} | super().as_json()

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
    return Evaluation(score.episodes, score.action_counts, *about)
