"""The games of Atari 100k whose ROM in ale-py fits stable-retro's folder, with the defaults."""

import statistics
from collections.abc import Sequence
from typing import Any

import retro_dqn
from benchmarks.common import NO_EVALUATION, Result
from benchmarks.race import SCORING_SEED

# The scores of random and of human play, from table 1 of Alonso et al. (2024), on DIAMOND.
# A change is worked out on the first eight. The others are run only to judge it.
WORKED_ON = {
    "Alien": (227.8, 7127.7),
    "Asterix": (210.0, 8503.3),
    "Boxing": (0.1, 12.1),
    "Breakout": (1.7, 30.5),
    "Frostbite": (65.2, 4334.7),
    "Kangaroo": (52.0, 3035.0),
    "Pong": (-20.7, 14.6),
    "Qbert": (163.9, 13455.0),
}
JUDGED_BY = {
    "ChopperCommand": (811.0, 7387.8),
    "CrazyClimber": (10780.5, 35829.4),
    "Freeway": (0.0, 29.6),
    "Hero": (1027.0, 30826.4),
    "Jamesbond": (29.0, 302.8),
    "PrivateEye": (24.9, 69571.3),
    "Seaquest": (68.4, 42054.7),
    "UpNDown": (533.4, 11693.2),
}
GAMES = WORKED_ON | JUDGED_BY
# Nothing but the screen goes into the frame, and no snapshot is gone back to, as in the papers.
PIXELS_ALONE = {"env.view": "screen+sprites", "env.rewind_share": 0, "env.skip_cut_scenes": False}
_STEPS = 100_000
_EPISODES = 10


def interquartile_mean(values: Sequence[float]) -> float:
    quarter = len(values) // 4
    return statistics.fmean(sorted(values)[quarter : len(values) - quarter])


def run(name: str, settings: dict[str, Any]) -> Result:
    game = f"{name}-Atari2600"
    trained = retro_dqn.train(game, steps=_STEPS, seed=1, settings=NO_EVALUATION | settings)
    played = retro_dqn.evaluate(trained.run_dir, episodes=_EPISODES, seed=SCORING_SEED)
    score, (random, human) = played.as_json()["mean_return"], GAMES[name]
    return {"score": score, "of_human": (score - random) / (human - random)}
