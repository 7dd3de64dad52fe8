import shlex
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from retro_dqn.cli import options
from retro_dqn.cli.output import Outcome
from retro_dqn.errors import command
from retro_dqn.setup.request import Request
from retro_dqn.system.locations import DEFAULT_GAME


@options.takes_request(game=options.GameOrRom, default=DEFAULT_GAME)
def record(
    request: Request,
    name: Annotated[
        str, Option(metavar="PREFIX", help="Saved states are PREFIX1, PREFIX2 and so on.")
    ] = "Start",
    power_on: Annotated[
        bool, Option("--power-on", help="Begin at power-on, not at the default state.")
    ] = False,
    save: options.Save = None,
    out: Annotated[
        Path | None, Option(metavar="FILE.bk2", help="Save the play as a movie.")
    ] = None,
    scale: options.Scale = None,
) -> Outcome:
    """Play by keyboard or gamepad. F5 marks the start, F6 the win, and F2 saves a state."""
    if save and request.states:
        raise BadParameter("begins at power-on, so drop --state.", param_hint="--save")
    from retro_dqn.integration.folders import unused_name
    from retro_dqn.playback.window import require_display
    from retro_dqn.tools.game_files import GameFiles
    from retro_dqn.tools.record.window import record_play
    from retro_dqn.tools.states.battery import boot_with_save

    require_display("Make states without one: retro-dqn state G NAME --inputs SCRIPT")
    game_files = GameFiles.open(request)
    start = boot_with_save(game_files.rom, save.expanduser()) if save else None
    if not (save or power_on) and game_files.has_states():
        start = game_files.states()[0]
    recording = record_play(game_files, start, name, scale, out)
    print(f"Played {recording.frames:,} frames; states saved: {len(recording.saved)}.")
    if out:
        folder, rom = unused_name(out.stem), game_files.rom.path
        print(f"Wrote {out}. Make a folder of it:")
        print(f"  {command('new', folder, '--rom', rom, '--play', out)}")
        if not game_files.is_a_bare_rom:
            print("Or learn from it:")
            print(f"  retro-dqn train --demo {shlex.quote(str(out))} {request.game_flags}")
    saved = list(map(str, recording.saved))
    return Outcome(
        {
            "states": saved,
            "movie": out and str(out),
            "marks": recording.marks.model_dump(),
            "frames": recording.frames,
            "return": recording.return_so_far,
        }
    )
