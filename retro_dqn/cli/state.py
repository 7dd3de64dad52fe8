from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from retro_dqn.cli import options
from retro_dqn.cli.output import Outcome


def state(
    game: options.GameOrRom,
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
    rom: options.Rom = None,
    state: options.States = None,
    scenario: options.Scenario = None,
    data: options.Data = None,
    integrations: options.Integrations = None,
    as_json: options.AsJson = False,
) -> Outcome:
    """Make a start state from power-on, --state or --from, and a picture of it."""
    if len(state or []) + bool(from_file) > 1:
        raise BadParameter("begin at one state: give --state or --from, once.")
    from retro_dqn.workbench.cartridge import Cartridge
    from retro_dqn.workbench.states import create_state

    cartridge = Cartridge.open(options.game_request(game, rom, state, scenario, data, integrations))
    path, picture, is_default = create_state(cartridge, name, inputs, from_file, force)
    print(f"Wrote {path}{', now the default state' * is_default}. It loads, and shows {picture}")
    return Outcome({"state": str(path), "picture": str(picture), "is_default": is_default})
