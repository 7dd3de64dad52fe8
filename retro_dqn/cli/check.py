import statistics
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from retro_dqn.cli import options
from retro_dqn.cli.output import Outcome

if TYPE_CHECKING:
    from retro_dqn.envs.spec import Spec
    from retro_dqn.setup.request import Request
    from retro_dqn.tools.check.run import CheckReport


def _section(title: str, lines: list[str]) -> None:
    if lines:
        print(f"\n{title}", *lines, sep="\n  ")


def _seen(spec: "Spec") -> str:
    from retro_dqn.records.spaces import is_vector, pixel_shape
    from retro_dqn.setup.games.player_view import describe_view

    if is_vector(spec.frame_shape):
        return f"{spec.frame_shape[0]:,} numbers ({spec.env.observation})"
    _, height, width = pixel_shape(spec.frame_shape, spec.packed_variables)
    seen = f"{width}x{height} {spec.env.colour}" + " and variables" * bool(spec.packed_variables)
    return f"{seen}, {describe_view(spec.env)}"


def _print_verdict(report: "CheckReport", request: "Request") -> None:
    errors, warnings = report.findings.errors, report.findings.warnings
    counts = f"errors: {len(errors)}, warnings: {len(warnings)}"
    print(f"Not ready to train ({counts})." if errors else f"Ready to train ({counts}).")
    if not errors:
        print(f"Next: retro-dqn train {request.game_flags}{request.code_flags}")
    for finding in errors + warnings:
        print(f"{finding.level.capitalize()}: {finding}")
    if integration := report.integration:
        print(
            f"\n{integration.name} ({integration.rom.console.name}), in {integration.folder.path}"
        )
        print("Starts from:", ", ".join(state.path.name for state in integration.states) or "none")
    if spec := report.spec:
        print("Actions:", ", ".join((spec.env.actions or {}).values()))
        print("The agent sees:", _seen(spec))
    for note in report.notes:
        print(note)


def _print_evidence(report: "CheckReport") -> None:
    _section("Variables at the start", [f"{k} = {v}" for k, v in report.variables.items()])
    _section("Scenario", report.explanation)
    _section("The agent learns from", report.learned_from)
    width = max((len(trial.policy) for trial in report.trials), default=0)
    _section(
        "Trial play",
        [
            f"{trial.policy:{width}}  mean return {statistics.fmean(trial.returns):7.1f}"
            f"  in {len(trial.steps):5,} steps:  "
            + ", ".join(f"{count} {ending}" for ending, count in trial.endings.items())
            for trial in report.trials
        ],
    )
    _section("Never moved", report.never_moved)


@options.takes_request("config", "sets", "hooks", "challenge", game=options.GameArgument)
def check(
    request: "Request",
    steps: Annotated[
        int, Option(min=0, max=10**6, metavar="N", help="Steps of random play. 0 only loads.")
    ] = 1_500,
    png: Annotated[
        Path | None, Option(metavar="FILE", help="Save the screen beside what the agent sees.")
    ] = None,
    verbose: Annotated[
        bool, Option("--verbose", help="Also print the variables, the reward and the trial play.")
    ] = False,
) -> Outcome:
    """Find what is wrong with a game's folder, and try it out."""
    from retro_dqn.setup.choose.by_name import with_game_named
    from retro_dqn.tools.check.run import check_game

    request = with_game_named(request)
    report = check_game(request, steps, png)
    _print_verdict(report, request)
    if verbose:
        _print_evidence(report)
    elif report.spec:
        print("--verbose shows the variables, the reward and the trial play.")
    is_ok = not report.findings.errors
    if png and is_ok:
        print(f"Wrote {png}")
    summary = {
        "ok": is_ok,
        "findings": [asdict(finding) for finding in report.findings.found],
        "actions": report.spec and report.spec.env.actions,
        "life": report.spec and report.spec.life_name,
        "notes": report.notes,
        "variables": report.variables,
        "explanation": report.explanation,
        "learned_from": report.learned_from,
        "trials": [
            {"policy": t.policy, "steps": len(t.steps), "returns": t.returns, "endings": t.endings}
            for t in report.trials
        ],
        "never_moved": report.never_moved,
    }
    return Outcome(summary, 0 if is_ok else 1)
