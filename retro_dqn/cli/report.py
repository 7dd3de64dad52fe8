import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from retro_dqn.cli import options
from retro_dqn.cli.output import Outcome, cell, print_table
from retro_dqn.errors import FileError, UserError, suggestion
from retro_dqn.setup.request import Request

if TYPE_CHECKING:
    from retro_dqn.runs.groups import Group

log = logging.getLogger("retro_dqn")


def _print_table(groups: "list[Group]") -> None:
    rows = []
    for group in groups:
        for run in (history.as_json() for history in group.runs):
            counts = str(run["seed"]), f"{run['steps']:,}", f"{run['minutes']:.1f}"
            scores = cell(run["model_return"], ".1f"), cell(run["model_win_rate"], ".0%")
            training = cell(run["mean_return"], ".1f"), cell(run["win_rate"], ".0%")
            rows.append([group.name, group.preset, run["run_dir"], *counts, *scores, *training])
    figures = "Seed", "Steps", "Minutes", "Model", "Wins", "Training", "Wins"
    print_table(("Group", "Preset", "Run"), figures, rows)
    print(
        "\nReturns are raw means: of the best weights, and of the last 100 training episodes, "
        "which explore and are of earlier weights."
    )
    for group in groups:
        summary, count = group.as_json(), len(group.runs)
        has_models = all(run.scores.model for run in group.runs)
        mean, ends = ("model_return", "model_ci95") if has_models else ("mean_return", "ci95")
        score = cell(summary[mean], ".1f") or "no score"
        if summary[ends]:
            score += " (95% interval {:.1f} to {:.1f})".format(*summary[ends])
        runs = f"{count} run{'s' * (count > 1)}" + ", in training" * (not has_models)
        print(f"{group.label}: {score} over {runs}")


def _film(folders: list[Path], video: Path, request: Request) -> dict[str, Any]:
    from retro_dqn.playback.learning_video import write_learning_video

    if len(folders) > 1:
        raise UserError(f"--video films one run, and these are {len(folders)}. Name one of them.")
    chapters = write_learning_video(folders[0], video, request)
    print(f"Wrote {video}:", *chapters, sep="\n  ")
    return {"video": str(video), "chapters": chapters}


@options.takes_request("env", "hooks", "trust_lua")
def report(
    request: Request,
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Runs, or folders of runs.")],
    out: Annotated[Path, Option(metavar="FILE.png", help="The picture.")] = Path("report.png"),
    plot: Annotated[
        list[str] | None,
        Option(metavar="return|wins|eval|eval-wins", help="What to draw. Repeat for several."),
    ] = None,
    video: Annotated[
        Path | None, Option(metavar="FILE.mp4", help="Film one run, from random play to its best.")
    ] = None,
    html: Annotated[
        Path | None,
        Option(metavar="FILE.html", help="Write one page on how the best run plays and fails."),
    ] = None,
) -> Outcome:
    """Compare runs in a table and a picture, with seeds grouped."""
    if out.suffix.lower() != ".png":
        raise FileError(out, "should end in .png.")
    if html and html.suffix.lower() not in (".html", ".htm"):
        raise FileError(html, "should end in .html.")
    from retro_dqn.playback.curves import curves_png
    from retro_dqn.runs.groups import group_by_settings
    from retro_dqn.runs.history import MEASURES, read_history, run_folders
    from retro_dqn.system.atomic import require_writable
    from retro_dqn.system.outputs import write_output

    measures = [name.lower() for name in plot or ["return"]]
    for name in set(measures) - set(MEASURES):
        raise UserError(f"--plot: '{name:.60}' is not known. {suggestion(name, MEASURES)}")
    folders = run_folders(runs)
    if html:
        require_writable(html)
    filmed = _film(folders, video, request) if video else {}
    read = {path: read_history(path) for path in folders}
    histories = [history for history in read.values() if history]
    if empty := ", ".join(str(path) for path, history in read.items() if not history):
        if not histories:
            raise UserError(f"No episode has ended yet in {empty}. Train for longer.")
        log.warning("No episode has ended yet in %s, which is left out.", empty)
    if request.chooses_files:
        log.warning("The table and the picture are of the files that each run was trained on.")
    groups = group_by_settings(histories)
    _print_table(groups)
    write_output(out, curves_png(groups, measures))
    print(f"Wrote {out}")
    listed = [run.as_json() | {"group": group.name} for group in groups for run in group.runs]
    summary = {"runs": listed, "groups": [g.as_json() for g in groups], "picture": str(out)}
    if html:
        from retro_dqn.report.write import html_report

        write_output(html, html_report(groups, request))
        print(f"Wrote {html}")
        summary["html"] = str(html)
    return Outcome(summary | filmed)
