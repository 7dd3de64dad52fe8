from typing import Annotated

from typer import Option

from retro_dqn.cli import options
from retro_dqn.cli.output import Outcome
from retro_dqn.locations import DEFAULT_GAME


def record(
    game: options.GameOrRom = DEFAULT_GAME,
    name: Annotated[
        str, Option(metavar="PREFIX", help="Saved states are PREFIX1, PREFIX2 and so on.")
    ] = "Start",
    power_on: Annotated[
        bool, Option("--power-on", help="Begin at power-on, not at the default state.")
    ] = False,
    scale: options.Scale = None,
    rom: options.Rom = None,
    state: options.States = None,
    scenario: options.Scenario = None,
    data: options.Data = None,
    integrations: options.Integrations = None,
    as_json: options.AsJson = False,
) -> Outcome:
    """Play by keyboard, watch the variables, and save start states with F2."""
    from retro_dqn.playback.window import require_display
    from retro_dqn.workbench import recording
    from retro_dqn.workbench.cartridge import Cartridge

    require_display("Make states without one: retro-dqn state G NAME --inputs SCRIPT")
    cartridge = Cartridge.open(options.game_request(game, rom, state, scenario, data, integrations))
    sitting = recording.record(cartridge, power_on, name, scale)
    print(f"Played {sitting.frames:,} frames; states saved: {len(sitting.saved)}.")
    saved = list(map(str, sitting.saved))
    return Outcome({"states": saved, "frames": sitting.frames, "return": sitting.return_so_far})
