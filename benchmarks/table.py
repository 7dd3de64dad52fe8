"""From the saved rows to the tables in docs/. A table has the rows of one machine."""

import json
import platform
import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from benchmarks import ablations, atari_100k, rows, whole_games
from benchmarks.common import Result, markdown_table
from benchmarks.race import SUITE
from benchmarks.suite_table import suite_table
from retro_dqn.system.machine import usable_cores

RESULTS = Path(__file__).parent / "results"
DOCS = Path(__file__).parent.parent / "docs"
Results = Mapping[str, Result]


def hardware(row: str) -> str:
    """With the family and model, since virtual machines give one name to several generations."""
    import torch

    facts = dict(re.findall(r"^(.*?)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    cpu = platform.machine()
    if "cpu family" in facts:
        cpu = f"{facts['model name']}, family {facts['cpu family']} model {facts['model']}"
    gpu = f" and {torch.cuda.get_device_name()}" if row.startswith("gpu-") else ""
    return f"{usable_cores()} cores of {cpu}{gpu}, torch {torch.__version__}"


def _ablation_table(results: Results) -> str:
    def mean_return(addition: str, game: str) -> float | None:
        runs = [
            run for name, run in results.items() if name.startswith(f"without-{addition}-{game}")
        ]
        return fmean(fmean(run["returns"]) for run in runs) if runs else None

    defaults = {game: mean for game in ablations.STEPS if (mean := mean_return("nothing", game))}
    lines = []
    for addition, settings in ablations.WITHOUT.items():
        means = [mean_return(addition, game) for game in defaults]
        if settings and means and None not in means:
            shares = [
                mean / default for mean, default in zip(means, defaults.values(), strict=True)
            ]
            flags = " ".join(f"`{key}={json.dumps(value)}`" for key, value in settings.items())
            cells = [f"{share:.2f}" for share in shares]
            lines.append([addition, flags.replace('"', ""), *cells])
    names = [SUITE[game].game for game in defaults]
    return markdown_table(["Without", "By", *names], lines)


def _atari_table(results: Results) -> str:
    games = {name.removeprefix("atari-100k-"): run for name, run in results.items()}
    lines = [
        [
            name + " *" * (name in atari_100k.JUDGED_BY),
            f"{run['score']:,g}",
            f"{run['of_human']:.2f}",
        ]
        for name, run in sorted(games.items())
    ]
    if len(games) == len(atari_100k.GAMES):
        mean = atari_100k.interquartile_mean([run["of_human"] for run in games.values()])
        lines.append(["**Interquartile mean**", "", f"**{mean:.2f}**"])
    return markdown_table(["Game", "Score", "Of human"], lines)


def _search_table(results: Results) -> str:
    def line(name: str, run: Result) -> list[str]:
        seconds = (f"{s['seconds']:.0f}" if s["met"] else "not reached" for s in run["searches"])
        brute = ("won" if seed["won"] else f"{seed['return']:.4g}" for seed in run["brute"])
        best = max(search["return"] for search in run["searches"])
        return [f"`{name}`", ", ".join(seconds), f"{best:g}", ", ".join(brute)]

    heads = ["Benchmark", "Seconds to the goal", "Return", "The Brute's return"]
    return markdown_table(heads, [line(name, run) for name, run in results.items()])


def _stages_table(results: Results) -> str:
    def line(name: str, run: Result) -> list[str]:
        task, frames = whole_games.TASKS[name.removeprefix("stages-")], run["stage_frames"]
        passed, minutes = f"{len(frames)} of {task.stages}", f"{run['seconds'] / 60:.1f}"
        each = ", ".join(f"{count / 1000:,.0f}" for count in frames)
        return [f"`{task.rom}`", str(task.seed), passed, minutes, each]

    heads = ["ROM", "Seed", "Stages passed", "Minutes", "Thousands of frames for each"]
    return markdown_table(heads, [line(name, run) for name, run in results.items()])


class Table(NamedTuple):
    page: str
    rows: Collection[str]
    text: Callable[[Results], str]

    def saved_results(self) -> dict[str, Result]:
        paths = {name: RESULTS / f"{name}.json" for name in self.rows}
        return {name: json.loads(p.read_bytes()) for name, p in paths.items() if p.exists()}


# By the name of the comments between which each one stands.
TABLES = {
    "suite": Table("results.md", rows.SUITE_ROWS, suite_table),
    "atari": Table("results.md", rows.ATARI_ROWS, _atari_table),
    "search": Table("results.md", rows.SEARCH_ROWS, _search_table),
    "stages": Table("results.md", rows.STAGES_ROWS, _stages_table),
    "ablations": Table("learning.md", rows.ABLATION_ROWS, _ablation_table),
}


def page_with(name: str, machine: str) -> str:
    """The text of this table's page, with the table made anew."""
    table = TABLES[name]
    results = {row: r for row, r in table.saved_results().items() if r["hardware"] == machine}
    before, _, after = re.split(rf"<!-- /?{name} -->\n", (DOCS / table.page).read_text())
    text = f"{table.text(results)}\n\nOn {machine}."
    return f"{before}<!-- {name} -->\n{text}\n<!-- /{name} -->\n{after}"


def publish(row: str, result: Result) -> None:
    (RESULTS / f"{row}.json").write_text(json.dumps(result) + "\n")
    for name, table in TABLES.items():
        if row in table.rows:
            (DOCS / table.page).write_text(page_with(name, result["hardware"]))
