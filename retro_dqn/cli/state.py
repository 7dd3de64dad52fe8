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
        Option("--from", metavar="FILE", help="Begin at a RetroArch or mGBA state, or in a .bk2."),
    ] = None,
    at: Annotated[
        float | None,
        Option(min=0, metavar="SECONDS", help="The moment in that movie. Default: its end."),
    ] = None,
    save: options.Save = None,
    force: Annotated[bool, Option("--force", help="Replace a state of this name.")] = False,
) -> Outcome:
    """Make a start state from power-on, --save, --state or --from, and a picture of it."""
    if len(request.states) + bool(from_file) > 1:
        raise BadParameter("begin at one state: give --state or --from, once.")
    if at is not None and not str(from_file).lower().endswith(".bk2"):
        raise BadParameter("is a moment in a movie, so give --from FILE.bk2.", param_hint="--at")
    from retro_dqn.tools.game_files import GameFiles
    from retro_dqn.tools.states.origin import Origin
    from retro_dqn.tools.states.saving import create_state

    game_files = GameFiles.open(request)
    path, picture, is_default = create_state(
        game_files, name, inputs, Origin(from_file, at, save), force
    )
    print(f"Wrote {path}{', now the default state' * is_default}. It loads, and shows {picture}")
    return Outcome({"state": str(path), "picture": str(picture), "is_default": is_default})
