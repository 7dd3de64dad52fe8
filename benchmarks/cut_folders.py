"""Whether a folder with only what stable-retro's have trains as well as one that was set up."""

import json
import shutil
import tempfile
from pathlib import Path

import yaml

import retro_dqn
from benchmarks.common import Result
from benchmarks.race import SCORING_SEED
from retro_dqn.integration.folders import find_game

# Folders in GAMES. Each has actions and a `life` of its own.
FOLDERS = {
    "ninja": "VigilanteNinja-Nes",
    "astro": "AstroForce-Sms",
    "baluba": "BalubaBalok-Sms",
    "lala": "LalaTheMagical-Nes",
    "felix": "FixItFelix-Genesis",
}
_MINUTES = 5
_EPISODES = 24
_CAP = {"env.max_steps": 1_000}


def cut_down(folder: Path, to: Path) -> Path:
    """A copy with no actions, `life` or `win`, in which the player's variable is `lives`."""
    copy = Path(shutil.copytree(folder, to / folder.name))
    settings = yaml.safe_load((copy / "retro-dqn.yaml").read_text())
    for name in ("data.json", "scenario.json"):
        text = (copy / name).read_text()
        (copy / name).write_text(text.replace(json.dumps(settings["life"]), '"lives"'))
    # An input script stands for the state that a bundled folder has.
    kept = {key: settings[key] for key in ("version", "starts") if key in settings}
    (copy / "retro-dqn.yaml").write_text(yaml.safe_dump(kept))
    return copy


def run(name: str, is_cut: bool, seed: int) -> Result:
    with tempfile.TemporaryDirectory() as scratch:
        folder = find_game(FOLDERS[name]).path
        game = cut_down(folder, Path(scratch)) if is_cut else folder
        trained = retro_dqn.train(game, minutes=_MINUTES, seed=seed)
        played = retro_dqn.evaluate(
            trained.run_dir, episodes=_EPISODES, seed=SCORING_SEED, settings=_CAP
        )
        return {
            "steps": trained.steps,
            "actions": retro_dqn.load(trained.run_dir).action_names,
            **{key: played.as_json()[key] for key in ("mean_return", "ci95")},
        }
