"""The suite's table and curves, from whichever of its rows have been run."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from statistics import geometric_mean

from benchmarks.common import Result
from benchmarks.race import SUITE

TRAINERS = {"ours": "retro-dqn", "sb3-ppo": "SB3's PPO"}
SEEDS = (1, 2, 3)
_COLOURS = {"ours": "tab:purple", "sb3-ppo": "tab:green"}


def _runs(results: Mapping[str, Result], game: str, trainer: str) -> list[Result]:
    names = (f"{game}-{trainer}-{seed}" for seed in SEEDS)
    return [results[name] for name in names if name in results]


def _main_machine(results: Mapping[str, Result]) -> str:
    return Counter(run["hardware"] for run in results.values()).most_common(1)[0][0]


def _comparable(results: Mapping[str, Result]) -> dict[str, Result]:
    """Rows stop by the clock, so on another machine even a miss's steps mean something else."""
    machine = _main_machine(results)
    return {name: run for name, run in results.items() if run["hardware"] == machine}


def outcome(run: Result) -> str:
    score = f"{run['mean_return']:,.1f}"
    score = score if run["win_rate"] is None else f"{run['win_rate']:.0%} won, {score}"
    steps = f"{round(run['steps'], -3):,}"
    if run["reached"]:
        return f"**{steps} steps, {run['minutes']:.1f} min** ({score})"
    return f"not reached: {score} at {steps} steps"


def comparison(results: Mapping[str, Result], rival: str) -> str:
    """A rival's miss counts where it stopped, so the ratios are then at least these."""
    pairs = [(_runs(results, game, "ours"), _runs(results, game, rival)) for game in SUITE]
    pairs = [(a, b) for a, b in pairs if a and b and all(run["reached"] for run in a)]
    if not pairs:
        return ""
    steps, minutes = (
        geometric_mean(
            geometric_mean(run[key] for run in theirs) / geometric_mean(run[key] for run in ours)
            for ours, theirs in pairs
        )
        for key in ("steps", "minutes")
    )
    bound = "" if all(run["reached"] for _, theirs in pairs for run in theirs) else "at least "
    return (
        f"{TRAINERS[rival]} takes {bound}{steps:.1f} times the steps and {minutes:.1f} times the "
        f"minutes, by the geometric mean over {len(pairs)} of the {len(SUITE)} games."
    )


def suite_table(results: Mapping[str, Result]) -> str:
    machine = _main_machine(results)
    others = sorted({run["hardware"] for run in results.values()} - {machine})

    def line(run: Result) -> str:
        view = f", `{run.get('view', 'screen')}` view"
        return outcome(run) + view + " †" * (run["hardware"] != machine)

    lines = [
        f"| Game | Threshold | {' | '.join(TRAINERS.values())} |",
        "|---" * (2 + len(TRAINERS)) + "|",
    ]
    for game, mark in SUITE.items():
        cells = ("<br>".join(map(line, _runs(results, game, name))) for name in TRAINERS)
        row = [f"{mark.game} (`{game}`)", str(mark), *(cell or "not run" for cell in cells)]
        lines.append(f"| {' | '.join(row)} |")
    notes = [comparison(_comparable(results), rival) for rival in list(TRAINERS)[1:]]
    if others:
        notes.append(f"† is on {' or '.join(others)}, and is left out of the means and the curves.")
    return "\n".join(
        [*lines, "", f"On {machine}. Each line in a cell is one seed.", *filter(None, notes)]
    )


def draw_curves(results: Mapping[str, Result], picture: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

    results = _comparable(results)
    figure = Figure(figsize=(12, 5.5), layout="constrained")
    games = [game for game in SUITE if any(run["curve"] for run in _runs(results, game, "ours"))]
    for place, game in enumerate(games, 1):
        axes = figure.add_subplot(2, (len(games) + 1) // 2, place)
        for trainer, colour in _COLOURS.items():
            for run in _runs(results, game, trainer):
                minutes, means = ([p[0] / 60 for p in run["curve"]], [p[2] for p in run["curve"]])
                axes.plot(minutes, means, ".-", color=colour)  # a quick run has one point
        axes.set(title=SUITE[game].game, xlabel="minutes", ylabel="mean of 10 training episodes")
        axes.grid(alpha=0.3)
    key = [Line2D([], [], color=_COLOURS[name], label=label) for name, label in TRAINERS.items()]
    figure.legend(handles=key, loc="outside lower center", ncols=len(key))
    figure.savefig(picture, dpi=80)
