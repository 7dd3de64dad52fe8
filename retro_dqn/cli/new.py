import sys
from contextlib import redirect_stdout
from enum import Enum
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from retro_dqn.cli import options
from retro_dqn.cli.output import Outcome


class Goal(str, Enum):
    auto = "auto"
    boss = "boss"
    score = "score"
    progress = "progress"
    places = "places"
    survive = "survive"


def new(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="The folder to write.")],
    rom: Annotated[
        str | None, Option(metavar="FILE", help="The ROM, unless the folder has it already.")
    ] = None,
    state: Annotated[
        str | None,
        Option(metavar="FILE", help="The start state. Default: found from power-on, with --goal."),
    ] = None,
    save: options.Save = None,
    cheats: options.CheatFiles = None,
    goal: Annotated[
        Goal | None,
        Option(case_sensitive=False, help="Find this reward, the ending and the actions."),
    ] = None,
    var: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=ADDRESS:TYPE",
            help="Take this as boss, score, progress, player or level. Others are only added.",
        ),
    ] = None,
    boss: Annotated[bool, Option("--boss", help="The same as --goal boss.")] = False,
    boss_hp: Annotated[
        int | None, Option(min=1, metavar="N", help="A hint: the boss's health at the start.")
    ] = None,
    player_hp: Annotated[
        int | None, Option(min=1, metavar="N", help="A hint: the player's health at the start.")
    ] = None,
    verbose: Annotated[
        bool, Option("--verbose", help="Also print the evidence on each variable.")
    ] = False,
) -> Outcome:
    """Write an integration folder for a ROM. It overwrites nothing of yours."""
    if (boss or boss_hp) and goal not in (None, Goal.boss):
        raise BadParameter("--boss and --boss-hp mean --goal boss.", param_hint="--goal")
    if save and state:
        raise BadParameter("begins at power-on, so drop --state.", param_hint="--save")
    from retro_dqn.finder.suspects import Hints
    from retro_dqn.tools.new import found_report
    from retro_dqn.tools.new.create import create_game, parse_variables

    goal = goal or (
        Goal.boss if boss or boss_hp or player_hp else Goal.auto if var or cheats else None
    )
    hints = Hints(goal.value, boss_hp, player_hp, parse_variables(var or [])) if goal else None
    with redirect_stdout(sys.stderr):  # progress, so that the verdict comes first
        game = create_game(
            folder.expanduser(), rom, [state] if state else [], hints, cheats or [], save
        )
    report, found = found_report.as_json(game), game.found
    name = found_report.as_argument(game.folder)
    if not found:
        print(f"Wrote {', '.join(game.files)} in {folder}. Next:")
        print(f"  retro-dqn new {name} --goal auto   (finds the start, the reward and the ending)")
        print("Or fill in data.json and scenario.json yourself, after:")
        print(f'  retro-dqn state {name} Start --inputs "wait 120, START, wait 60"   (or: record)')
        print(f"  retro-dqn ram {name} --moves up\nThen:\n  retro-dqn check {name}")
        return Outcome(report)
    if not found.is_trainable:
        report["error"] = found_report.what_to_do(game, found)
        print(f"Error: {report['error']}", file=sys.stderr)
    else:
        print(f"{found_report.verdict(game, found)}\nNext: retro-dqn train --game {name}")
    # With no reward found, the user needs the suspects to choose from.
    is_wanted = verbose or not found.is_usable
    details = found_report.evidence(game, found) if is_wanted else ["--verbose shows the evidence."]
    print("", *found_report.rules(game, found), *details, sep="\n")
    return Outcome(report, 0 if found.is_trainable else 1)
