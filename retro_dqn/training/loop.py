"""The training loop.

Workers step while the learner updates, always exactly one step apart, so the replay ratio is the
configured one and a seed repeats whatever the load.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from retro_dqn.agents.dqn import DqnAgent
from retro_dqn.config.schema import Config
from retro_dqn.envs.frames import FrameStacks
from retro_dqn.envs.pool import EmulatorPool
from retro_dqn.records import Episode, Moment
from retro_dqn.runs.metrics import Metrics
from retro_dqn.training.progress import Callback, Progress
from retro_dqn.training.seeds import derive_seed

_LOG_EVERY_STEPS = 2_000


class Loop:
    def __init__(
        self,
        config: Config,
        agent: DqnAgent,
        pool: EmulatorPool,
        metrics: Metrics,
        progress: Progress,
        callbacks: Sequence[Callback],
    ) -> None:
        self._config, self._agent, self._pool = config, agent, pool
        self._metrics, self._progress, self._callbacks = metrics, progress, callbacks
        spec = pool.spec
        self._stacks = FrameStacks(len(pool), spec.env.frame_stack, spec.frame_shape)
        self._action_counts = np.zeros(len(spec.actions), np.int64)
        self._first_workers_return = 0.0
        for worker in range(len(pool)):
            pool.reset(worker, derive_seed(config.seed or 0, "training", worker))
            self._begin_episode(worker)
        progress.measure_pace_from_here()
        self._logged_at = progress.pace_from

    def run_until(self, should_pause: Callable[[], object]) -> None:
        while not should_pause():
            self._step_all()
            if self._action_counts.sum() >= _LOG_EVERY_STEPS:
                self.log()

    def _step_all(self) -> None:
        agent, pool, progress = self._agent, self._pool, self._progress
        limit = progress.limits.steps
        count = min(len(pool), limit - progress.steps) if limit else len(pool)
        if progress.pace_from[1] < self._config.warmup_steps <= progress.steps:
            progress.measure_pace_from_here()

        actions, q_values = agent.explore(self._stacks.observations[:count], progress.steps)
        for worker, action in enumerate(actions.tolist()):
            pool.send(worker, action, restart=True)
        agent.learn(progress.steps)
        steps = pool.receive(range(count))

        agent.remember(actions, steps, pool.frames[:count])
        self._stacks.push(slice(count), pool.frames[:count])
        self._action_counts += np.bincount(actions, minlength=len(self._action_counts))
        self._first_workers_return += steps[0].reward
        for worker, step in enumerate(steps):
            progress.steps += 1
            progress.frames += step.frames
            if step.episode:
                self._record(step.episode)
                self._begin_episode(worker)
        look = partial(self._look, int(actions[0]), q_values[0])
        for callback in self._callbacks:
            callback.on_steps(progress, look)

    def _begin_episode(self, worker: int) -> None:
        frame = self._pool.first_frames[worker]
        self._stacks.begin(worker, frame)
        self._agent.begin_episode(worker, frame)
        if worker == 0:
            self._first_workers_return = 0.0

    def _record(self, episode: Episode) -> None:
        progress = self._progress
        if progress.episodes == progress.limits.episodes:
            return  # it ended in the same step as the run's last one
        progress.episodes += 1
        progress.recent.append(episode)
        self._metrics.episode(progress.steps, progress.episodes, progress.seconds, episode)

    def _look(self, action: int, q_values: np.ndarray) -> Moment:
        return Moment([self._pool.screen(0)], action, q_values, self._first_workers_return, None)

    def log(self) -> None:
        progress, counts = self._progress, self._action_counts
        if not counts.any():
            return
        seconds, steps = self._logged_at
        self._logged_at = (progress.seconds, progress.steps)
        values = {f"Learning/{name}": v for name, v in self._agent.take_statistics().items()}
        values["Learning/epsilon"] = self._agent.epsilon(progress.steps)
        values["Speed/steps_per_second"] = (progress.steps - steps) / (progress.seconds - seconds)
        if progress.win_rate is not None:
            values["Performance/win_rate"] = progress.win_rate
        for name, share in zip(self._pool.spec.action_names, counts / counts.sum(), strict=True):
            values[f"Actions/{name}"] = share
        counts[:] = 0
        self._metrics.scalars(progress.steps, values)
        self._metrics.flush()
