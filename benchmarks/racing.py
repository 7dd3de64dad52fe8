"""Time retro-dqn's default preset to a game's threshold."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import psutil

import retro_dqn
from benchmarks.common import NO_EVALUATION, Result
from benchmarks.race import SUITE, Mark, Race
from retro_dqn.agents.players import policy_player
from retro_dqn.config.layers import dotted_keys_layer
from retro_dqn.records.steps import Episode, StepView
from retro_dqn.setup.new_run import new_run
from retro_dqn.setup.request import Request
from retro_dqn.setup.run import Run
from retro_dqn.training.evaluation import score_player
from retro_dqn.training.progress import Progress
from retro_dqn.training.trainer import train_run


def suite_run(mark: Mark, seed: int, changes: Mapping[str, Any]) -> AbstractContextManager[Run]:
    """With no limit and no evaluation, so that a callback decides both."""
    settings = {"steps": 10**9, "seed": seed, "device": "cpu", **NO_EVALUATION, **changes}
    layers = [dotted_keys_layer("the benchmark", settings)]
    return new_run(Request(mark.game, scenario=mark.scenario, layers=layers))


def fresh_episodes(run: Run, mark: Mark, episodes: int, seed: int) -> Sequence[Episode]:
    player = policy_player(run.agent.policy, run.config.evaluation)
    return score_player(mark.for_scoring(run.spec), player, episodes, seed).episodes


class _Referee(retro_dqn.Callback):
    def __init__(self, race: Race, run: Run) -> None:
        self._race, self._run = race, run

    def play(self, episodes: int, seed: int) -> Sequence[Episode]:
        return fresh_episodes(self._run, self._race.mark, episodes, seed)

    def on_steps(self, progress: Progress, look: Callable[[], StepView]) -> None:
        self._race.check(progress.steps, self.play)

    def should_stop(self) -> bool:
        return self._race.is_over


def run(
    game: str,
    seed: int,
    device: str = "cpu",
    minutes: float | None = None,
    demos: Sequence[str] = (),
    changes: Mapping[str, Any] | None = None,
    counts_imports: bool = False,
) -> Result:
    process_age = time.time() - psutil.Process().create_time()
    race = Race(SUITE[game], minutes, process_age if counts_imports else 0)
    settings = {"device": device, "demos": [*demos], **(changes or {})}
    with suite_run(race.mark, seed, settings) as begun:
        referee = _Referee(race, begun)
        trained = train_run(begun, [referee])
        return race.finish(trained.steps, referee.play) | {"view": begun.config.env.view}
