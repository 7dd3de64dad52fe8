"""From the saved rows to the tables and the curves in docs/. Each page has one table."""

import json
import platform
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from benchmarks.common import Result
from benchmarks.rows import PAGES, SUITE_ROWS
from benchmarks.suite_table import draw_curves, outcome, suite_table
from retro_dqn.system.machine import usable_cores

RESULTS = Path(__file__).parent / "results"
_DOCS = Path(__file__).parent.parent / "docs"


def hardware(row: str) -> str:
    """With the family and model, since virtual machines give one name to several generations."""
    import torch

    facts = dict(re.findall(r"^(.*?)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    cpu = platform.machine()
    if "cpu family" in facts:
        cpu = f"{facts['model name']}, family {facts['cpu family']} model {facts['model']}"
    gpu = f" and {torch.cuda.get_device_name()}" if row.startswith("gpu-") else ""
    return f"{usable_cores()} cores of {cpu}{gpu}, torch {torch.__version__}"


def save(name: str, result: Result) -> None:
    (RESULTS / f"{name}.json").write_text(json.dumps(result) + "\n")


def _load(rows: Iterable[str]) -> dict[str, Result]:
    paths = {name: RESULTS / f"{name}.json" for name in rows}
    return {name: json.loads(path.read_bytes()) for name, path in paths.items() if path.exists()}


def each(values: Iterable[float], form: str = ",.0f") -> str:
    return " / ".join(format(value, form) for value in values)


def _searched(r: Result) -> str:
    def outcome(search: Result) -> str:
        best = f"{search['return']:g} with {search['hits_taken']} hits"
        return f"{search['seconds']:.0f} s" if search["met"] else f"not reached ({best})"

    text = f"**{' / '.join(map(outcome, r['searches']))}**, "
    text += f"in {each(search['steps_searched'] for search in r['searches'])} steps"
    brute = " / ".join("won" if seed["won"] else f"{seed['return']:.4g}" for seed in r["brute"])
    return text + f". The Brute: {brute}" * bool(brute)


# Each kind of result, by a key that only it has.
_WORDS: dict[str, Callable[[Result], str]] = {
    "steps_per_second": lambda r: (
        f"{r['steps_per_second']:,.0f} steps/s in {r['peak_bytes'] / 1e9:.1f} GB"
    ),
    "reached": outcome,
    "searches": _searched,
    "emulators": lambda r: f"Emulators {r['emulators']:,.0f} steps/s; learner {r['learner']:,.0f}",
    "finds": lambda r: f"{each(r['finds'])} episodes found the reward",
    "priority_seconds": lambda r: (
        f"{r['priority_seconds'] * 1e3:.2f} ms, where the update takes "
        f"{r['update_seconds'] * 1e3:.1f} ms"
    ),
    "finished_trials": lambda r: f"{r['finished_trials']} trials in {r['seconds']:.0f} seconds",
    "on_ray": lambda r: (
        f"{each(r['on_ray'])} steps/s on Ray and {each(r['alone'])} without: "
        f"a ratio of {r['ratio']:.2f}"
    ),
    "trial_seconds": lambda r: (
        f"{r['trial_seconds'] * 1e3:.0f} ms for each trial, and "
        f"{r['report_seconds'] * 1e3:.1f} ms for each report"
    ),
}


def _table(results: dict[str, Result]) -> str:
    machines = list(dict.fromkeys(result["hardware"] for result in results.values()))
    lines = ["| Benchmark | Result | Machine |", "|---|---|---|"]
    for name, result in results.items():
        words = next(describe for key, describe in _WORDS.items() if key in result)(result)
        lines.append(f"| `{name}` | {words} | {chr(65 + machines.index(result['hardware']))} |")
    legend = " ".join(f"{chr(65 + index)} is {name}." for index, name in enumerate(machines))
    return "\n".join([*lines, "", legend])


def _rewrite(name: str, table: str) -> None:
    page = _DOCS / name
    before, _, after = re.split(r"\n<!-- /?results -->\n", page.read_text())
    page.write_text(f"{before}\n<!-- results -->\n{table}\n<!-- /results -->\n{after}")


def rewrite_pages() -> None:
    for name, rows in PAGES.items():
        _rewrite(name, _table(_load(rows)))
    suite = _load(SUITE_ROWS)
    _rewrite("performance.md", suite_table(suite))
    draw_curves(suite, _DOCS / "pictures/curves.png")
