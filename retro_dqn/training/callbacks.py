"""Follow a run, and stop it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from retro_dqn.config.schema import Config
from retro_dqn.envs.spec import Spec
from retro_dqn.records.scores import Score
from retro_dqn.records.steps import Episode, StepView
from retro_dqn.training.progress import Progress


class Callback:
    """Follows a run. Override what you need."""

    def on_start(self, config: Config, spec: Spec, run_dir: Path) -> None:
        pass

    def on_steps(self, progress: Progress, look: Callable[[], StepView]) -> None:
        """After each step of the first env, whose screen `look` fetches."""

    def on_episode(self, progress: Progress, episode: Episode) -> None:
        """After each training episode."""

    def on_metrics(self, progress: Progress, values: dict[str, float]) -> None:
        """With the values of each summary and evaluation, by their TensorBoard tags."""

    def on_evaluation(self, progress: Progress, score: Score, is_best: bool) -> None:
        pass

    def should_stop(self) -> bool:
        """True saves the run and ends it, with no last evaluation."""
        return False

    def on_end(self) -> None:
        """After the last step, however the run ends."""


class Display(Callback):
    """A callback that also shows the games by which a run is scored."""

    def on_scoring(self, purpose: str, games: int, steps: int) -> None:
        """After each step of those, whose purpose is "evaluation", "score" or "random"."""


class Callbacks(list[Callback]):
    def emit(self, event: str, *args: Any) -> None:
        for callback in self:
            getattr(callback, event)(*args)

    def show_scoring(self, purpose: str, games: int, steps: int) -> None:
        for callback in self:
            if isinstance(callback, Display):
                callback.on_scoring(purpose, games, steps)
