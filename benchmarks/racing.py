"""Time retro-dqn's default preset to a game's threshold."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import psutil

import retro_dqn
from benchmarks.common import Result
from benchmarks.race import SUITE, Race
from retro_dqn.agents.players import policy_player
from retro_dqn.config.layers import dotted_keys_layer
from retro_dqn.records.steps import Episode, StepView
from retro_dqn.setup.new_run import new_run
from retro_dqn.setup.request import Request
from retro_dqn.setup.run import Run
from retro_dqn.training.evaluation import score_player
from retro_dqn.training.progress import Progress
from retro_dqn.training.trainer import train_run


class _Referee(retro_dqn.Callback):
    def __init__(self, race: Race, run: Run) -> None:
        self._race, self._run = race, run

    def play(self, episodes: int, seed: int) -> Sequence[Episode]:
        player = policy_player(self._run.agent.policy, self._run.config.evaluation)
        spec = self._race.mark.for_scoring(self._run.spec)
        return score_player(spec, player, episodes, seed).episodes

    def on_episode(self, progress: Progress, episode: Episode) -> None:
        self._race.note(progress.steps, [episode.raw_return])

    def on_steps(self, progress: Progress, look: Callable[[], StepView]) -> None:
        self._race.note(progress.steps)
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
    settings = {"steps": 10**9, "seed": seed, "device": device, "evaluation.every_steps": None}
    layers = [dotted_keys_layer("the benchmark", settings | {"demos": [*demos], **(changes or {})})]
    with new_run(Request(race.mark.game, scenario=race.mark.scenario, layers=layers)) as begun:
        referee = _Referee(race, begun)
        trained = train_run(begun, [referee])
        return race.finish(trained.steps, referee.play) | {"view": begun.config.env.view}
