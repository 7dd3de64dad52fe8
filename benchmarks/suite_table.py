"""The suite's table, from whichever of its rows have been run."""

from collections.abc import Mapping

from benchmarks.common import Result, markdown_table
from benchmarks.race import SUITE

TRAINERS = {"ours": "retro-dqn", "sb3-ppo": "SB3's PPO", "sb3-view": "SB3's PPO on our view"}
SEEDS = (1, 2, 3)


def _outcome(run: Result) -> str:
    steps = f"{round(run['steps'], -3):,} steps"
    if run["reached"]:
        return f"**{run['minutes']:.1f} min**, {steps}"
    score = f"a return of {run['mean_return']:,.1f}"
    score = score if run["win_rate"] is None else f"{run['win_rate']:.0%} won, {score},"
    return f"not reached: {score} at {steps}"


def suite_table(results: Mapping[str, Result]) -> str:
    def cell(game: str, trainer: str) -> str:
        names = (f"{game}-{trainer}-{seed}" for seed in SEEDS)
        return "<br>".join(_outcome(results[name]) for name in names if name in results)

    lines = []
    for game, mark in SUITE.items():
        cells = [cell(game, trainer) for trainer in TRAINERS]
        if any(cells):
            heads = [f"{mark.game} (`{game}`)", f"{mark} in {mark.most_minutes:g} min"]
            lines.append([*heads, *(cell or "not run" for cell in cells)])
    return markdown_table(["Game", "Threshold", *TRAINERS.values()], lines)
