"""From the saved rows to the tables and the curves in docs/."""

import json
import platform
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from benchmarks.common import GAMES, Result
from benchmarks.rows import PAGES, ROWS
from retro_dqn.system.machine import usable_cores

RESULTS = Path(__file__).parent / "results"
_DOCS = Path(__file__).parent.parent / "docs"
_COLOURS = {"ours": "tab:purple", "sb3-dqn": "tab:orange", "sb3-ppo": "tab:green"}


def processor(cpuinfo: str) -> str:
    """With its family and model, since virtual machines give one name to several generations."""
    facts = dict(re.findall(r"^(.*?)\s*: (.*)", cpuinfo, re.MULTILINE))
    if "cpu family" not in facts:
        return platform.machine()
    return f"{facts['model name']}, family {facts['cpu family']} model {facts['model']}"


def hardware(row: str) -> str:
    import torch

    cpu = processor(Path("/proc/cpuinfo").read_text())
    gpu = f" and {torch.cuda.get_device_name()}" if row.startswith("gpu-") else ""
    return f"{usable_cores()} cores of {cpu}{gpu}, torch {torch.__version__}"


def save(name: str, result: Result) -> None:
    """Each machine has a folder, since rows compare only within one."""
    machine = re.sub(r"\(\w+\)|, torch.*", "", result["hardware"]).lower()
    folder = RESULTS / re.sub(r"[^a-z0-9.]+", "-", machine)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.json").write_text(json.dumps(result) + "\n")


def _load(folder: Path, rows: Iterable[str]) -> dict[str, Result]:
    paths = {name: folder / f"{name}.json" for name in rows}
    return {name: json.loads(path.read_bytes()) for name, path in paths.items() if path.exists()}


def _markdown(header: str, rows: list[list[str]]) -> str:
    lines = [header, "|---" * (header.count("|") - 1) + "|"]
    return "\n".join(lines + [f"| {' | '.join(row)} |" for row in rows]) if rows else ""


def _training_row(name: str, result: Result) -> list[str]:
    score, wins = "", result.get("win_rate")
    if "mean_return" in result:
        score = "{:,.1f} ({:,.1f} to {:,.1f})".format(result["mean_return"], *result["ci95"])
    speed, memory = f"{result['steps_per_second']:,.0f}", f"{result['peak_bytes'] / 1e9:.1f} GB"
    return [f"`{name}`", speed, memory, score, "" if wins is None else f"{wins:.0%}"]


def _soak_row(name: str, result: Result) -> list[str]:
    resident = result["resident_mib"]
    return [
        f"`{name}`",
        f"{result['soak_steps']:,}",
        f"{resident[0]:,}, {resident[-1]:,}, {max(resident):,}",
        f"{result['saving_share']:.1%}",
        f"{result['before']:.1f}, {result['after']:.1f}",
    ]


def _control_tables(results: dict[str, Result]) -> list[str]:
    def by_seed(result: Result, key: str) -> str:
        return " / ".join(f"{seed[key]:,.0f}" for seed in result["seeds"])

    reached = [
        [f"`{name}`", str(r["goal"]), *(by_seed(r, k) for k in ("steps", "mean_return"))]
        for name, r in results.items()
        if "goal" in r
    ]
    found = [
        [f"`{name}`", " / ".join(map(str, r["finds"])), str(sum(map(bool, r["finds"])))]
        for name, r in results.items()
        if "finds" in r
    ]
    return [
        _markdown("| Row | Goal | Steps to reach it | Mean score then |", reached),
        _markdown("| Row | Episodes that found the reward | Seeds that found it, of 5 |", found),
        *(
            f"`{name}`: they take {r['priority_seconds'] * 1e3:.2f} ms beside an update's "
            f"{r['update_seconds'] * 1e3:.1f} ms."
            for name, r in results.items()
            if "priority_seconds" in r
        ),
    ]


def _sweep_table(results: dict[str, Result]) -> str:
    def speeds(values: list[float]) -> str:
        return " / ".join(f"{value:,.0f}" for value in values)

    words: dict[str, Callable[[Result], str]] = {
        "sweep-example": lambda r: f"{r['finished_trials']} trials in {r['seconds']:.0f} seconds",
        "sweep-speed": lambda r: (
            f"{speeds(r['on_ray'])} steps/s on Ray and {speeds(r['alone'])} without: "
            f"a ratio of {r['ratio']:.2f}"
        ),
        "sweep-head": lambda r: (
            f"{r['trial_seconds'] * 1e3:.0f} ms for each trial, and "
            f"{r['report_seconds'] * 1e3:.1f} ms for each report"
        ),
        "sweep-learner": lambda r: (
            f"A step takes {r['learner_step_seconds'] * 1e3:.2f} ms of the learner's process, and "
            f"{r['emulator_step_seconds'] * 1e3:.2f} ms of the emulators'"
        ),
    }
    rows = [[f"`{name}`", words[name](r)] for name, r in results.items() if name in words]
    return _markdown("| Row | Measured |", rows)


def tables(results: dict[str, Result]) -> str:
    trained = [_training_row(name, r) for name, r in results.items() if "steps" in r]
    ceilings = [
        [f"`{name}`", f"{r['emulators']:,.0f}", f"{r['learner']:,.0f}"]
        for name, r in results.items()
        if "emulators" in r
    ]
    parts = [
        f"### {'; '.join(sorted({r['hardware'] for r in results.values()}))}",
        _markdown("| Row | Steps/s | Peak memory | Mean score (95% interval) | Wins |", trained),
        _markdown("| Row | Emulators alone, steps/s | Learner alone, steps/s |", ceilings),
        *_control_tables(results),
        _sweep_table(results),
    ]
    if start := results.get("start-up"):
        parts.append(
            f"`--help` takes {start['help_seconds']:.2f} s, and the first training step comes "
            f"after {start['first_step_seconds']:.1f} s."
        )
    parts.append(
        _markdown(
            "| Row | Steps | Resident MiB with replay full: first, last, highest | Time spent "
            "saving | Score before and after a resume |",
            [_soak_row(name, r) for name, r in results.items() if "soak_steps" in r],
        )
    )
    if kills := results.get("kills"):
        parts.append(
            "Of {kills} kills, {during_a_save} came during a save, and {resumed_from_newest} "
            "resumed from the newest checkpoint. They left {workers_left} workers and "
            "{shared_files_left} shared-memory files.".format(**kills)
        )
    return "\n\n".join(filter(None, parts))


def _draw_curves(results: dict[str, Result], picture: Path) -> bool:
    """Says whether there was anything to draw: a peer's curve alone is not."""
    from matplotlib.figure import Figure

    curves = {name: result["curve"] for name, result in results.items() if "curve" in result}
    games = [game for game in GAMES if any(name.startswith(f"{game}-ours") for name in curves)]
    if not games:
        return False
    figure = Figure(figsize=(5 * len(games), 3.6), layout="constrained")
    for game, axes in zip(games, figure.subplots(1, len(games), squeeze=False)[0], strict=True):
        for trainer, colour in _COLOURS.items():
            for number, name in enumerate(n for n in curves if n.startswith(f"{game}-{trainer}")):
                seconds, _, means = zip(*curves[name], strict=True)
                label = None if number else trainer.replace("ours", "retro-dqn")
                axes.plot([s / 60 for s in seconds], means, color=colour, label=label)
        axes.set(title=GAMES[game], xlabel="minutes", ylabel="mean of the last 100 episodes")
        axes.grid(alpha=0.3)
        axes.legend()
    figure.savefig(picture, dpi=90)
    return True


def _preset_table(folders: list[Path]) -> str:
    """One table, best first. Where machines share a row, it is of the one with the most presets."""
    names = {"boss-ours-1": "cpu"} | {
        row: row.removeprefix("preset-") for row in ROWS if row.startswith("preset-")
    }
    found: dict[str, Result] = {}
    for results in sorted((_load(folder, names) for folder in folders), key=len, reverse=True):
        found = results | found
    rows = [
        [*_training_row(names[row], r), f"{r['steps']:,}", _short(r["hardware"])]
        for row, r in sorted(found.items(), key=lambda item: -item[1]["mean_return"])
    ]
    header = "| Preset | Steps/s | Peak memory | Mean score (95% interval) | Wins | Steps | On |"
    return _markdown(header, rows)


def _short(hardware: str) -> str:
    return re.sub(r"^.* cores of |, torch.*", "", hardware)


def rewrite_pages() -> None:
    for name, rows in PAGES.items():
        _rewrite_page(_DOCS / name, list(rows))


def _rewrite_page(page: Path, rows: list[str]) -> None:
    folders = [path for path in sorted(RESULTS.iterdir()) if path.is_dir()]
    machines = {folder.name: _load(folder, rows) for folder in folders}
    parts = [_preset_table(folders)] if any(row.startswith("preset-") for row in rows) else []
    for machine, all_results in machines.items():
        if results := {row: r for row, r in all_results.items() if not row.startswith("preset-")}:
            parts.append(tables(results))
        picture = f"pictures/curves-{machine}.png"
        if _draw_curves(results, _DOCS / picture):
            parts.append(f"![Score against minutes]({picture})")
    if missing := [f"`{row}`" for row in rows if not any(row in r for r in machines.values())]:
        parts.append(f"### Not yet run\n\n{', '.join(missing)}.")
    text = "\n\n".join(parts)
    before, _, after = re.split(r"\n<!-- /?results -->\n", page.read_text())
    page.write_text(f"{before}\n<!-- results -->\n{text}\n<!-- /results -->\n{after}")
