import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from retro_dqn.cli.output import Outcome

if TYPE_CHECKING:
    from retro_dqn.workbench.ram_search.boss import Suspect, Verdict

_RUNNERS_UP = 5


def _place(suspect: "Suspect") -> str:
    return f"0x{suspect.place.address:08X} {suspect.type_name}, starting at {suspect.start:,}"


def _suspect_json(suspect: "Suspect") -> dict[str, Any]:
    place = {"address": suspect.place.address, "type": suspect.type_name}
    return place | {"start": suspect.start, "evidence": suspect.evidence}


def _report(whose: str, verdict: "Verdict") -> dict[str, Any]:
    found, others = verdict.found, verdict.others[:_RUNNERS_UP]
    print(f"\nThe {whose}'s health: {_place(found) if found else f'unsure, as {verdict.doubt}'}")
    for line in found.evidence if found else []:
        print(f"  - {line}")
    for other in others:
        print(f"  {'Runner-up' if found else 'Suspect'} {_place(other)}: {other.evidence[-1]}")
    return {
        whose: found and _suspect_json(found),
        f"{whose}_runners_up": [*map(_suspect_json, others)],
    }


def new(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="The folder to write.")],
    rom: Annotated[
        str | None, Option(metavar="FILE", help="The ROM, unless the folder has it already.")
    ] = None,
    state: Annotated[
        str | None, Option(metavar="FILE", help="The start state. Default: power-on.")
    ] = None,
    boss: Annotated[
        bool, Option("--boss", help="Find both health values, and write the reward.")
    ] = False,
    boss_hp: Annotated[
        int | None, Option(min=1, metavar="N", help="A hint: the boss's health at the start.")
    ] = None,
    player_hp: Annotated[
        int | None, Option(min=1, metavar="N", help="A hint: the player's health at the start.")
    ] = None,
) -> Outcome:
    """Write an integration folder for a ROM. It overwrites nothing."""
    from retro_dqn.workbench.new import Hints, create_game
    from retro_dqn.workbench.states import POWER_ON

    hints = Hints(boss_hp, player_hp) if boss or boss_hp or player_hp else None
    game = create_game(folder.expanduser(), rom, state, hints)
    report: dict[str, Any] = {"folder": str(folder), "files": game.files}
    if game.boss and game.player:
        report |= _report("boss", game.boss) | _report("player", game.player)
    if not game.files:
        problem = (
            "Not sure of both values, so nothing was written. Start from a state where the two "
            "can soon hit each other, give --boss-hp and --player-hp, or use 'retro-dqn ram'."
        )
        print(f"\nError: {problem}", file=sys.stderr)
        return Outcome(report | {"error": problem}, 1)

    name = shlex.quote(
        str(folder) if folder.is_absolute() or ".." in folder.parts else f"./{folder}"
    )
    print(f"\nWrote {', '.join(game.files)} in {folder}. Next:")
    if game.state == POWER_ON:
        print(f'  retro-dqn state {name} Start --inputs "wait 120, START, wait 60"   (or: record)')
    if not hints:
        print(f"  retro-dqn new {name} --boss   (for a boss fight; else find the score with:)")
        print(
            f"  retro-dqn ram {name} --value 0 --moves up   (then fill in data.json, scenario.json)"
        )
    print(f"  retro-dqn check {name}\n  retro-dqn train --game {name}")
    return Outcome(report)
