import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from retro_dqn.cli import options
from retro_dqn.cli.options import Goal
from retro_dqn.cli.output import Outcome


def new(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="The folder to write.")],
    more_plays: Annotated[list[Path] | None, Argument(hidden=True, metavar="")] = None,
    rom: Annotated[
        str | None, Option(metavar="FILE", help="The ROM, unless the folder has it already.")
    ] = None,
    play: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE.bk2", help="A recording that shows the start and the win. Repeatable."
        ),
    ] = None,
    start: Annotated[
        float | None,
        Option(min=0, metavar="SECONDS", help="Where play starts in it. Default: its mark."),
    ] = None,
    won: Annotated[
        float | None,
        Option(min=0, metavar="SECONDS", help="Where it is won. Default: its mark, or its end."),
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
            help="Take this as boss, clear, score, progress, player or level, or only add it.",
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
    if more_plays and not play:
        raise BadParameter(f"takes one folder. If {more_plays[0]} is a recording, give --play.")
    if not play and (start, won) != (None, None):
        raise BadParameter("--start and --won are moments of a recording. Give --play FILE.bk2.")
    if save and play:
        raise BadParameter("a recording has its own save, so drop --save.", param_hint="--play")
    from retro_dqn.finder.suspects import Hints
    from retro_dqn.integration.written import offer_of_a_recording
    from retro_dqn.tools.new import found_report
    from retro_dqn.tools.new.create import create_game, parse_variables
    from retro_dqn.tools.new.movies import Movies

    movies = Movies([*play, *(more_plays or [])], start, won) if play else None
    if not goal and (boss or boss_hp or player_hp):
        goal = Goal.boss
    elif not goal and (var or cheats or play):
        goal = Goal.auto
    hints = Hints(goal.value, boss_hp, player_hp, parse_variables(var or [])) if goal else None
    with redirect_stdout(sys.stderr):  # progress, so that the verdict comes first
        game = create_game(
            folder.expanduser(), rom, [state] if state else [], hints, cheats or [], save, movies
        )
    report, found = found_report.as_json(game), game.found
    name = found_report.as_argument(game.folder)
    if not found:
        print(f"Wrote {', '.join(game.files)} in {folder}. Next:")
        print(f"  retro-dqn new {name} --goal auto   (finds the start, the reward and the ending)")
        print(f"Or: {offer_of_a_recording(game.folder)}")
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
