"""Count what happens in training, and tell the run's logs and its callbacks."""

import numpy as np

from retro_dqn.records.steps import Steps
from retro_dqn.runs.metrics import Metrics
from retro_dqn.setup.new_run import Run
from retro_dqn.system.machine import resident_bytes
from retro_dqn.training.callbacks import Callbacks
from retro_dqn.training.progress import Progress

_LOG_EVERY_STEPS = 2_000
_MEMORY_EVERY_SECONDS = 30


class Logger:
    def __init__(
        self, run: Run, metrics: Metrics, progress: Progress, callbacks: Callbacks
    ) -> None:
        self._agent, self._curriculum, self._metrics = run.agent, run.curriculum, metrics
        self.progress, self.callbacks = progress, callbacks
        self._action_names = run.agent.policy.actions.choices
        self._action_counts = np.zeros(len(self._action_names), int)
        self._logged_at = (progress.seconds, progress.steps)
        self._memory_due = 0.0

    def record(self, steps: Steps) -> None:
        progress, before = self.progress, self.progress.steps
        progress.frames += int(steps.results["frame_count"].sum())
        if self._action_names:
            self._action_counts += np.bincount(steps.actions, minlength=len(self._action_names))
        for row, episode in steps.episodes.items():
            progress.steps = before + row + 1
            # An episode can end in the same batch as the run's last one.
            if progress.episodes != progress.limits.episodes:
                progress.episodes += 1
                progress.recent.append(episode)
                self._metrics.episode(progress.steps, progress.episodes, progress.seconds, episode)
                self.callbacks.emit("on_episode", progress, episode)
        progress.steps = before + len(steps.envs)
        if progress.steps // _LOG_EVERY_STEPS > before // _LOG_EVERY_STEPS:
            self.summarise()

    def scalars(self, values: dict[str, float]) -> None:
        self._metrics.scalars(self.progress.steps, values)
        self._metrics.flush()
        self.callbacks.emit("on_metrics", self.progress, values)

    def summarise(self) -> None:
        """Log the means since the last summary."""
        progress, counts = self.progress, self._action_counts
        seconds, steps = self._logged_at
        if steps == progress.steps:
            return
        self._logged_at = (progress.seconds, progress.steps)
        learning = self._agent.take_metrics(progress.steps)
        values = {f"Learning/{name}": value for name, value in learning.items()}
        values |= self._curriculum.metrics()
        values["Speed/steps_per_second"] = (progress.steps - steps) / (progress.seconds - seconds)
        if progress.win_rate is not None:
            values["Performance/win_rate"] = progress.win_rate
        for name, count in zip(self._action_names, counts.tolist(), strict=True):
            values[f"Actions/{name}"] = count / (progress.steps - steps)
        counts[:] = 0
        if progress.seconds >= self._memory_due:
            self._memory_due = progress.seconds + _MEMORY_EVERY_SECONDS
            values["Memory/resident_mib"] = resident_bytes() / 2**20
        self.scalars(values)
