"""Time retro-dqn's default preset to a game's threshold."""

from collections.abc import Callable, Sequence
from pathlib import Path

import retro_dqn
from benchmarks.common import Result
from benchmarks.race import SUITE, Race
from retro_dqn.config.schema import Config
from retro_dqn.envs.spec import Spec
from retro_dqn.records.steps import Episode, StepView
from retro_dqn.training.progress import Progress

# The race does the scoring, on the weights that each checkpoint writes.
_SETTINGS = {
    "evaluation.every_steps": None,
    "checkpoint.every_minutes": 0.05,
    "checkpoint.replay": False,
}


class _Referee(retro_dqn.Callback):
    def __init__(self, race: Race) -> None:
        self._race, self._saved_at = race, 0.0

    def on_start(self, config: Config, spec: Spec, run_dir: Path) -> None:
        self._weights = run_dir / "weights/last.safetensors"

    def play(self, episodes: int, seed: int) -> Sequence[Episode]:
        return retro_dqn.evaluate(self._weights, episodes=episodes, seed=seed).episodes

    def on_episode(self, progress: Progress, episode: Episode) -> None:
        self._race.note(progress.steps, [episode.raw_return])

    def on_steps(self, progress: Progress, look: Callable[[], StepView]) -> None:
        self._race.note(progress.steps)
        if self._weights.exists() and (saved_at := self._weights.stat().st_mtime) > self._saved_at:
            self._saved_at = saved_at
            self._race.check(progress.steps, self.play)

    def should_stop(self) -> bool:
        return self._race.is_over


def run(game: str, seed: int, device: str = "cpu", minutes: float | None = None) -> Result:
    race = Race(SUITE[game], minutes)
    referee = _Referee(race)
    trained = retro_dqn.train(
        race.mark.game,
        steps=10**9,
        seed=seed,
        device=device,
        scenario=race.mark.scenario,
        settings=_SETTINGS,
        callbacks=[referee],
    )
    return race.finish(trained.steps, referee.play)
