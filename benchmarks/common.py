"""What all trainers are measured by."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import retro_dqn
from benchmarks.race import EPISODES, SCORING_SEED, SUITE
from retro_dqn.config.layers import dotted_layer, file_layer
from retro_dqn.envs.spec import Spec
from retro_dqn.setup.request import Request
from retro_dqn.setup.resolve import resolve

GAMES = {name: mark.game for name, mark in SUITE.items()}
GAMES |= {"montezuma": "MontezumaRevenge-Atari2600"}
# By other authors, so their folders are given in RETRO_DQN_INTEGRATIONS.
HOMEBREW = {"ninja", "tilt", "astro", "level", "bare", "folder", "stages"}
# The frames of Stable-Baselines3's Atari pipeline.
NATURE_FRAMES = {"env.view": "screen", "env.size": [84, 84], "env.whole_factors": False}
# The last weights are kept, and none is picked out on the way.
NO_EVALUATION = {"evaluation.every_steps": None, "evaluation.episodes": 1}

Result = dict[str, Any]


def spec_of(game: str, settings: Mapping[str, Any], preset: str = "cpu") -> Spec:
    layers = [dotted_layer("the benchmark", key, value) for key, value in settings.items()]
    scenario = SUITE[game].scenario if game in SUITE else None
    request = Request(GAMES[game], scenario=scenario, layers=layers)
    return resolve(request, defaults=file_layer(preset))[1]


def fresh_score(run_dir: Path) -> Result:
    score = retro_dqn.evaluate(run_dir, episodes=EPISODES, seed=SCORING_SEED).as_json()
    return {key: score[key] for key in ("mean_return", "ci95", "win_rate", "endings")}


def markdown_table(heads: list[str], lines: Iterable[Iterable[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in [heads, ["---"] * len(heads), *lines])
