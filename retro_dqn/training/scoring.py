"""The rules by which a run scores a player: for its evaluations, random play and its report."""

from collections.abc import Callable, Sequence

from retro_dqn.agents.players import Player
from retro_dqn.config.schema import EvaluationConfig
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.spec import Spec
from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.runs.recording import Recording
from retro_dqn.training.evaluation import STALL_STEPS, Games, Watcher, play_episodes
from retro_dqn.training.recording import Recorder
from retro_dqn.workers.restarts import Restarts

# On any machine, since it decides how many games begin within the step budget. Few, because each
# of those is finished.
SCORING_ENVS = 4
_LONGEST_GAME_STEPS = 10_000  # eleven minutes of play, unless the step budget is higher


class Scorer:
    """Someone waits for these games, so one that has stalled, or has no end, is cut short."""

    def __init__(
        self, spec: Spec, settings: EvaluationConfig, restarts: Restarts | None = None
    ) -> None:
        count = min(SCORING_ENVS, settings.episodes)
        self.envs = VectorEnv(spec, count, 1, restarts, with_variables=True)
        self._settings = settings

    def close(self) -> None:
        self.envs.close()

    def games(self, seed: int, step_budget: int, max_steps: int | None = None) -> Games:
        limit = self.envs.spec.env.no_progress_steps
        start = Start(
            max_steps=max_steps or max(self._settings.step_budget, _LONGEST_GAME_STEPS),
            stall_steps=limit and max(limit, STALL_STEPS),
        )
        return Games(seed, self._settings.episodes, step_budget=step_budget, start=start)

    def play(
        self,
        player: Player,
        games: Games,
        watchers: Sequence[Watcher] = (),
        should_stop: Callable[[], bool] = lambda: False,
    ) -> Recording:
        recorder = Recorder(self.envs)
        played = play_episodes(self.envs, player, games, [recorder, *watchers], should_stop)
        return recorder.recording(played, games.seed)
