import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from retro_dqn.cli import options
from retro_dqn.cli.output import Outcome, cell, print_table
from retro_dqn.system import locations

if TYPE_CHECKING:
    from retro_dqn.sweeps.ranking import Ranking

_LISTED_VARIANTS = 20


def _print_ranking(ranking: "Ranking") -> None:
    rows = []
    for place, (variant, scores) in enumerate(ranking[:_LISTED_VARIANTS], 1):
        for score in scores:
            others = {"stopped": score.stopped, "failed": score.failed}
            figures = [
                cell(score.mean_return, ".1f"),
                "{:.1f} to {:.1f}".format(*score.ci95) if score.ci95 else "",
                cell(score.win_rate, ".0%"),
                ", ".join([str(score.seeds), *(f"{n} {kind}" for kind, n in others.items() if n)]),
            ]
            rows.append([str(place), variant.label, score.game, *figures])
    print()
    print_table(("Rank", "Settings", "Game"), ("Return", "95% interval", "Wins", "Seeds"), rows)
    print("\nReturns are raw means over seeds. Where intervals overlap, more seeds may reorder.")


def sweep(
    file: Annotated[Path, Argument(metavar="FILE.yaml", help="Games, seeds and a search.")],
    address: Annotated[
        str | None,
        Option(metavar="HOST:PORT|auto", help="Join this Ray cluster. Default: a local Ray."),
    ] = None,
    storage: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="For a cluster: a folder that all nodes share, where trials train until they end.",
        ),
    ] = None,
    runs: Annotated[
        Path, Option(metavar="DIR", help="Where the run folders and the results go.")
    ] = locations.RUNS,
    integrations: options.Integrations = None,
) -> Outcome:
    """Train many seeds, settings and games on Ray, and rank them. Repeat it to go on."""
    from retro_dqn.sweeps.cluster.connection import require_ray

    require_ray()
    from retro_dqn.sweeps.cluster.sweep import run_sweep
    from retro_dqn.sweeps.folders import SweepFolders
    from retro_dqn.sweeps.plan import make_plan
    from retro_dqn.sweeps.ranking import rank
    from retro_dqn.sweeps.results import write_results

    plan = make_plan(file.expanduser(), integrations)
    folders = SweepFolders(plan.name, runs.expanduser(), storage and storage.expanduser())
    with folders.locked():
        records, signal = run_sweep(plan, folders, None if address == "local" else address)
        if signal:
            print("Interrupted. The trials are saved, and the same command goes on with them.")
            return Outcome({"sweep_dir": str(folders.results)}, 128 + signal)
        ranking = rank(plan.variants, records)
        report = write_results(ranking, records, folders)

    if not report["best_config"]:
        error = "No trial came to a score. Fix the failures above, and repeat the command."
        print(f"Error: {error}", file=sys.stderr)
        return Outcome(report | {"error": error}, 1)
    _print_ranking(ranking)
    if failed := sum(record.status == "failed" for record in records.values()):
        print(f"Failed trials: {failed}. trials.csv says why, and the same command retries them.")
    print(f"Tables and curves: {folders.results}")
    print(f"Train the best:    retro-dqn train --config {shlex.quote(report['best_config'])}")
    return Outcome(report)
