"""How often `new --goal` is right on games by other authors. Folders are left in OUT.

python -m benchmarks.finder OUT atari [GAME...]
python -m benchmarks.finder OUT dev|unseen CLONES [NAME...]    (a folder with corpus.csv's sources)
"""

import csv
import random
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

import retro_dqn
from benchmarks.clones import copy_rom
from benchmarks.common import Result
from benchmarks.verdicts import print_verdicts
from retro_dqn.errors import UserError
from retro_dqn.finder.suspects import Hints
from retro_dqn.setup.request import Request
from retro_dqn.tools.game_files import GameFiles
from retro_dqn.tools.listing import list_games
from retro_dqn.tools.new import found_report
from retro_dqn.tools.new.create import create_game

CORPUS = Path(__file__).with_name("corpus.csv")
_GAMES, _MOST_STEPS = 2, 3500
# A game may count a death at either end of its animation.
_NEAR_STEPS, _ENDING_STEPS, _AGREEMENT = 4, 150, 0.8


def _made(folder: Path, rom: Path, states: list[str], goal: str) -> Result:
    began = time.monotonic()
    try:
        game = create_game(folder, str(rom), states, Hints(goal))
    except UserError as error:
        return {"usable": False, "proven": False, "doubts": [str(error)]}
    found = game.found
    assert found
    report = [*found_report.rules(game, found), *found_report.evidence(game, found)]
    folder.with_name(f"{folder.name}.txt").write_text("\n".join(report))
    verdict = {"usable": found.is_usable, "proven": not found.findings}
    verdict["doubts"] = [*map(str, found.findings)]
    rules = found.proof.rules
    verdict["reward"] = (
        [e["address"] for e in rules.reward.variables.values()] if rules.reward else []
    )
    verdict["ends"] = bool(rules.losses) and not found.verdict.failures
    return {"goal": found.goal, "seconds": round(time.monotonic() - began)} | verdict


def from_corpus(out: Path, clones: Path, row: dict[str, str]) -> Result:
    """A folder is right where it has an ending, and rewards one of the row's addresses."""
    rom = copy_rom(row, clones, out)
    result = _made(out / rom.stem, rom, [], "auto") | {"has": row["has"]}
    known = {int(address, 16) for address in row["reward"].split()}
    pays = not known.isdisjoint(result.get("reward", ()))
    return result | {"right": None if row["has"] == "none" else pays and result["ends"]}


def _play(env: Any, actions: list[int]) -> tuple[np.ndarray, int | None]:
    """Each step's reward, and the step that ended it."""
    env.reset(seed=0)
    rewards = np.zeros(len(actions))
    for step, action in enumerate(actions):
        _, rewards[step], terminated, _, _ = env.step(action)
        if terminated:
            return rewards, step
    return rewards, None


def _shared(rewards: np.ndarray, others: np.ndarray) -> float:
    """The share of these gains that the others have too."""
    is_near = np.convolve(others > 0, np.ones(2 * _NEAR_STEPS + 1), "same") > 0
    return float(is_near[rewards > 0].mean()) if (rewards > 0).any() else 0.0


def agreement(truth: str, made: str | Path) -> Result:
    """Both folders get the same random actions. Scores may differ by a factor."""
    settings = {"env.sticky": 0, "env.idle_frames": 0, "env.no_progress_steps": None}
    settings |= {"env.actions": GameFiles.open(Request(truth)).rom.console.default_actions}
    theirs, ours, ends = [], [], []
    with (
        retro_dqn.make_env(truth, settings=settings) as known,
        retro_dqn.make_env(made, settings=settings) as found,
    ):
        for seed in range(_GAMES):
            rng, actions = random.Random(seed), []
            while len(actions) < _MOST_STEPS:
                actions += [rng.randrange(known.action_space.n)] * rng.choice((1, 2, 4, 8))
            true_rewards, true_end = _play(known, actions)
            length = len(actions) if true_end is None else true_end + 1
            rewards, end = _play(found, actions[: length + _ENDING_STEPS])
            ends.append((true_end, end))
            theirs.append(true_rewards[:length])
            ours.append(rewards[:length])
    true_rewards, rewards = np.concatenate(theirs), np.concatenate(ours)
    pays = min(_shared(true_rewards, rewards), _shared(rewards, true_rewards)) >= _AGREEMENT
    alike = all(a == b or (None not in (a, b) and a - b <= _ENDING_STEPS) for a, b in ends)
    return {"earns": bool((true_rewards > 0).any()), "pays": pays, "ends": alike, "steps": ends}


def atari(out: Path, name: str) -> Result:
    """The finder gets the ROM and the state, and nothing else of stable-retro's folder."""
    files = GameFiles.open(Request(name))
    result = _made(out / name, files.rom.path, [str(files.states()[0].path)], "score")
    if not result["usable"]:  # a folder with no reward does not open
        result |= {"earns": agreement(name, name)["earns"], "pays": False}
    else:
        result |= agreement(name, out / name)
    return result | {"right": result["pays"] and result["ends"] if result["earns"] else None}


def main(out: str, suite: str, *more: str) -> None:
    Path(out).mkdir(parents=True, exist_ok=True)
    if suite == "atari":
        ready = [g.name for g in list_games(None) if g.name.endswith("Atari2600") and not g.missing]
        results = ((name, atari(Path(out), name)) for name in more or ready)
    else:
        with CORPUS.open() as file:
            rows = [row for row in csv.DictReader(file) if row["split"] == suite]
        rows = [row for row in rows if Path(row["path"]).name.startswith(more[1:] or "")]
        results = ((row["path"], from_corpus(Path(out), Path(more[0]), row)) for row in rows)
    print_verdicts(results)


if __name__ == "__main__":
    main(*sys.argv[1:])
