"""What each addition to DQN is worth: the default preset, and the same without one of them."""

import statistics
from collections.abc import Callable
from typing import Any

import retro_dqn
from benchmarks.common import Result
from benchmarks.race import SCORING_SEED, SUITE
from benchmarks.racing import fresh_episodes, suite_run
from retro_dqn.records.steps import StepView
from retro_dqn.setup.run import Run
from retro_dqn.training.progress import Progress
from retro_dqn.training.trainer import train_run

# The settings that take each addition out.
WITHOUT: dict[str, dict[str, Any]] = {
    "nothing": {},
    "double": {"agent.double": False},
    "dueling": {"network.dueling": False},
    "n-step": {"agent.n_step": 1},
    "c51": {"network.value": "scalar"},
    "optimism": {"agent.optimism": 0},
    "averaging": {"agent.weight_averaging": 0},
    "long-actions": {"agent.longest_random_steps": 1},
    "shift": {"agent.random_shift": 0},
    "view": {"env.view": "screen"},
    "lost-lives": {"reward.life_loss_ends_return": False, "reward.life_loss_penalty": 0},
    "rewinding": {"env.rewind_share": 0},
    "frontier": {"env.frontier_tries": 0},
    "cut-scenes": {"env.skip_cut_scenes": False},
}
# The steps of a run, which end while the default is still learning.
STEPS = {"boss": 24_000, "ninja": 18_000, "airstriker": 12_000}
SEEDS = (1, 2)
DEFAULT_SEEDS = (1, 2, 3, 4)  # all cells of a game are divided by these
_POINTS, _EPISODES, _MOST_STEPS = 3, 8, 1_000


class _Scorer(retro_dqn.Callback):
    def __init__(self, game: str, run: Run) -> None:
        self._mark, self._run = SUITE[game]._replace(most_steps=_MOST_STEPS), run
        self._every_steps = STEPS[game] // _POINTS
        self.returns: list[float] = []

    def on_steps(self, progress: Progress, look: Callable[[], StepView]) -> None:
        if progress.steps >= self._every_steps * (len(self.returns) + 1):
            seed = SCORING_SEED + len(self.returns)
            episodes = fresh_episodes(self._run, self._mark, _EPISODES, seed)
            self.returns.append(statistics.fmean(episode.raw_return for episode in episodes))

    def should_stop(self) -> bool:
        return len(self.returns) == _POINTS


def run(addition: str, game: str, seed: int) -> Result:
    """The mean raw return at even points of a short run."""
    with suite_run(SUITE[game], seed, WITHOUT[addition]) as begun:
        train_run(begun, [scorer := _Scorer(game, begun)])
    return {"returns": scorer.returns}
