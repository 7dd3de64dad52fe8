from inspect import Parameter
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from retro_dqn.cli import options
from retro_dqn.cli.output import Outcome
from retro_dqn.setup.request import Request


@options.takes_request(game=options.GameOrRom, default=Parameter.empty)
def state(
    request: Request,
    name: Annotated[str, Argument(metavar="NAME", help="The new state's name.")],
    inputs: Annotated[
        str | None,
        Option(metavar="SCRIPT", help='What to press first: "wait 120, START, RIGHT+B 30".'),
    ] = None,
    from_file: Annotated[
        Path | None,
        Option("--from", metavar="FILE", help="Begin at an mGBA, RetroArch or stable-retro state."),
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace a state of this name.")] = False,
) -> Outcome:
    """Make a start state from power-on, --state or --from, and a picture of it."""
    if len(request.states) + bool(from_file) > 1:
        raise BadParameter("begin at one state: give --state or --from, once.")
    from retro_dqn.tools.game_files import GameFiles
    from retro_dqn.tools.states.saving import create_state

    game_files = GameFiles.open(request)
    path, picture, is_default = create_state(game_files, name, inputs, from_file, force)
    print(f"Wrote {path}{', now the default state' * is_default}. It loads, and shows {picture}")
    return Outcome({"state": str(path), "picture": str(picture), "is_default": is_default})
