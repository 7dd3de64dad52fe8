"""Show an evaluation's first env to viewers, such as a window or a video."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.records.steps import Steps, StepView
from retro_dqn.training.evaluation import Rollout

# Is called with each step of the first env.
Viewer = Callable[[StepView], None]


@dataclass(frozen=True)
class Camera:
    """A watcher for `play_episodes`, which must be told to film."""

    envs: VectorEnv
    viewers: Sequence[Viewer]
    value_kind: str = "Q-values"
    should_stop: Callable[[], bool] = lambda: False
    run_on_seconds: float = 0  # past the end of an episode

    def show(self, view: StepView) -> None:
        """Env 0's last step, and what follows it if that ended an episode."""
        after = self.envs.run_on(self.run_on_seconds if view.episode else 0)
        for number, footage in enumerate(chain([self.envs.footage()], after)):
            if number and self.should_stop():
                break
            for viewer in self.viewers:
                viewer(view.showing(footage))

    def __call__(self, steps: Steps, playing: Mapping[int, Rollout]) -> None:
        if self.viewers and 0 in steps.envs:
            row, rollout = steps.envs.tolist().index(0), playing[0]
            outcome = steps.results["return_so_far"][row], steps.episodes.get(row)
            self.show(
                StepView([], rollout.actions[-1], rollout.last_values, *outcome, self.value_kind)
            )
