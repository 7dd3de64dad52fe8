"""Record a stored model's games, for a page that is written apart from its run."""

from retro_dqn.agents.players import Player
from retro_dqn.envs.spec import Spec
from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.training.evaluation import play_episodes
from retro_dqn.training.recording import Recorder, Recording

SEED = 2**31  # no run draws it
PATIENCE_STEPS = 500  # with no reward. A stuck game would take minutes to reach the cap
_ENVS = 4
_MOST_EPISODES = 30
_STEP_BUDGET = 6_000  # no game begins after these, and those that have begun are finished


def record_games(spec: Spec, player: Player) -> Recording:
    with VectorEnv(spec, _ENVS, with_variables=True) as envs:
        envs.cut_after(PATIENCE_STEPS)
        recorder = Recorder(envs, SEED)
        score = play_episodes(envs, player, _MOST_EPISODES, SEED, _STEP_BUDGET, on_steps=recorder)
    return recorder.recording(score)
