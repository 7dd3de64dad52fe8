"""Count what happens in training, and tell the run's logs and its callbacks."""

import logging

import numpy as np

from retro_dqn.records.scores import Score, mean_variables
from retro_dqn.records.steps import Episode, Steps
from retro_dqn.runs.metrics import Metrics
from retro_dqn.setup.run import Run
from retro_dqn.system.machine import resident_bytes
from retro_dqn.training.callbacks import Callbacks
from retro_dqn.training.progress import Progress

log = logging.getLogger("retro_dqn")

_LOG_EVERY_STEPS = 2_000
_MEMORY_EVERY_SECONDS = 30
_WATCHED_STEPS, _FEWEST_STEPS = 4_000, 100


class _RewardWatch:
    """Warns once if no reward was positive, and most were equal: 0, or a time penalty."""

    def __init__(self, run: Run) -> None:
        self._column = "learning_reward" if run.hooks.reward else "reward"
        self._is_over = bool(run.config.curiosity.features)
        self._per_frame: list[float] = []

    def note(self, steps: Steps) -> None:
        if not self._is_over:
            per_frame = steps.results[self._column] / np.maximum(steps.results["frame_count"], 1)
            self._per_frame += per_frame.round(6).tolist()
            if len(self._per_frame) >= _WATCHED_STEPS:
                self.conclude()

    def conclude(self) -> None:
        seen, self._per_frame, self._is_over = self._per_frame, [], True
        most = max(seen, default=0)
        if len(seen) >= _FEWEST_STEPS and most <= 0 and seen.count(most) > len(seen) / 2:
            log.warning(
                "no reward has come in %s steps%s. The check command shows whether one can. If it "
                "is only hard to earn, try --demo or --config curiosity.",
                *(f"{len(seen):,}", ", only costs" * any(seen)),
            )


class Logger:
    def __init__(
        self, run: Run, metrics: Metrics, progress: Progress, callbacks: Callbacks
    ) -> None:
        self._agent, self._starts, self._metrics = run.agent, run.starts, metrics
        self.progress, self.callbacks = progress, callbacks
        self._action_names = run.agent.policy.actions.choices
        self._action_counts = np.zeros(len(self._action_names), int)
        self._logged_at = (progress.seconds, progress.steps)
        self._ended: list[Episode] = []  # since the last summary
        self._memory_due, self._reward_watch = 0.0, _RewardWatch(run)

    def record(self, steps: Steps) -> None:
        progress, before = self.progress, self.progress.steps
        progress.frames += int(steps.results["frame_count"].sum())
        self._reward_watch.note(steps)
        if self._action_names:
            self._action_counts += np.bincount(steps.actions, minlength=len(self._action_names))
        for row, episode in steps.episodes.items():
            progress.steps = before + row + 1
            # An episode can end in the same batch as the run's last one.
            if progress.episodes != progress.limits.episodes:
                progress.episodes += 1
                progress.recent.append(episode)
                self._ended.append(episode)
                self._metrics.episode(progress.steps, progress.episodes, progress.seconds, episode)
                self.callbacks.emit("on_episode", progress, episode)
        progress.steps = before + len(steps.envs)
        if progress.steps // _LOG_EVERY_STEPS > before // _LOG_EVERY_STEPS:
            self.summarise()

    def finish(self) -> None:
        self.summarise()
        self._reward_watch.conclude()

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
        if progress.mean_return is not None:
            progress.trend.add(progress.seconds, progress.mean_return)
        learning = self._agent.take_metrics(progress.steps)
        values = {f"Learning/{name}": value for name, value in learning.items()}
        values |= self._starts.metrics()
        values["Speed/steps_per_second"] = (progress.steps - steps) / (progress.seconds - seconds)
        if progress.win_rate is not None:
            values["Performance/win_rate"] = progress.win_rate
        for name, count in zip(self._action_names, counts.tolist(), strict=True):
            values[f"Actions/{name}"] = count / (progress.steps - steps)
        counts[:] = 0
        values |= {f"Variables/{name}": mean for name, mean in mean_variables(self._ended).items()}
        self._ended.clear()
        by_state = Score([*progress.recent], {}).by_state()
        for name, score in by_state.items() if len(by_state) > 1 else ():
            values[f"States/{name}/episodic_return"] = score.mean_return or 0
            if score.win_rate is not None:
                values[f"States/{name}/win_rate"] = score.win_rate
        if progress.seconds >= self._memory_due:
            self._memory_due = progress.seconds + _MEMORY_EVERY_SECONDS
            values["Memory/resident_mib"] = resident_bytes() / 2**20
        self.scalars(values)
