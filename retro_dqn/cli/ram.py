import json
from enum import Enum
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

from retro_dqn.cli import options
from retro_dqn.cli.output import Outcome
from retro_dqn.errors import UserError
from retro_dqn.system.locations import DEFAULT_GAME

if TYPE_CHECKING:
    from retro_dqn.setup.request import Request
    from retro_dqn.tools.ram.search import Candidate


class Direction(str, Enum):
    up = "up"
    down = "down"


def _print_candidates(candidates: "dict[str, Candidate]") -> None:
    if not candidates:
        print(
            "No place fits. Games may store a displayed 3 as 2, or 1200 as 120; try --moves alone."
        )
        return
    print('Best first. Copy an entry under "info" in data.json, and rename it.\n')
    notes = {True: "", False: "  (a copy? the game overwrites it)", None: ""}
    entries = {name: f'"{name}": {json.dumps(c.place.entry)}' for name, c in candidates.items()}
    width = max(map(len, entries.values()))
    for name, candidate in candidates.items():
        values = ", ".join(map(str, candidate.values))
        note = notes[candidate.confirmed] + f"  {candidate.name}".rstrip()
        print(f"  {entries[name]:{width}}   read {values}{note}")


@options.takes_request(game=options.GameOrRom, default=DEFAULT_GAME)
def ram(
    request: "Request",
    value: Annotated[
        list[int] | None,
        Option(min=0, max=2**32, metavar="N", help="Its value at the start; one for each --state."),
    ] = None,
    moves: Annotated[
        Direction | None, Option(case_sensitive=False, help="The only direction in which it moves.")
    ] = None,
    cheats: options.CheatFiles = None,
    watch: Annotated[
        bool, Option("--watch", help="Show the candidates live; alone, the game's variables.")
    ] = False,
    seconds: Annotated[
        float, Option(min=1, max=600, metavar="S", help="Game time of each automatic play.")
    ] = 40,
    limit: Annotated[int, Option(min=1, max=200, metavar="N", help="How many to list.")] = 20,
) -> Outcome:
    """Search RAM for a variable, over automatic play or several --state in order."""
    if len(value or []) > max(len(request.states), 1):
        raise BadParameter("give one --value for each --state.")
    from retro_dqn.integration.cheats.files import read_cheats
    from retro_dqn.integration.schema import Variable
    from retro_dqn.tools.game_files import GameFiles
    from retro_dqn.tools.ram import watching
    from retro_dqn.tools.ram.search import Query, search_ram

    game_files = GameFiles.open(request)
    states = game_files.states()
    states = states if request.states else states[:1]
    found: dict[str, Candidate] = {}
    known = read_cheats(cheats or [], game_files.rom.console)
    if cheats and not known.entries:
        raise UserError("--cheats: no entry is an address in this console's RAM. Give other codes.")
    if watch and not (value or moves or cheats):
        variables = game_files.variables(states)
    else:
        direction = {Direction.up: 1, Direction.down: -1, None: 0}[moves]
        query = Query(value or [], direction, seconds, limit, known.entries)
        found = {
            f"{c.place.type.format}{c.place.type.width}_at_{c.place.address:X}": c
            for c in search_ram(game_files.rom, states, query)
        }
        _print_candidates(found)
        variables = {name: Variable(**c.place.entry) for name, c in found.items()}
    listed = [
        c.place.entry | {"values": c.values, "confirmed": c.confirmed, "name": c.name or None}
        for c in found.values()
    ]
    report = {"candidates": listed, "cheats": known.as_json()}
    if not watch:
        return Outcome(report)
    return Outcome(
        report | {"variables": watching.watch(game_files.rom, states[0], variables, seconds)}
    )
