"""Make the folder for a ROM that has none."""

import logging
from dataclasses import replace
from functools import partial
from pathlib import Path

from retro_dqn.errors import FileError, UserError, command, suggestion
from retro_dqn.finder.findings import Code
from retro_dqn.finder.found import Found
from retro_dqn.finder.suspects import GOALS, Hints
from retro_dqn.integration.folders import GameFolder
from retro_dqn.integration.rom import read_rom
from retro_dqn.integration.written import offer_of_a_recording
from retro_dqn.setup.choose.by_rom import folder_to_make
from retro_dqn.setup.request import Request
from retro_dqn.tools.new import found_report, scaffold
from retro_dqn.tools.new.create import create_game, create_start

log = logging.getLogger("retro_dqn")


def _refuse_a_guess(rom: Path, folder: Path, found: Found) -> None:
    """Hours of training toward a goal that is not the game's would be lost in silence."""
    if any(finding.code is Code.NOT_THE_GAMES_OWN for finding in found.findings):
        train = command("train", "--game", folder.absolute())
        accept = command("train", "--game", rom, "--goal", found.goal)
        raise FileError(
            rom,
            f"no reward of the game's own was found, and '{found.goal}' is only a guess. "
            f"{offer_of_a_recording(folder, rom)}\n  {train}"
            f"\nOr accept the guess:\n  {accept}",
        )


def with_a_start(request: Request) -> Request:
    """For a search that needs no rules. A ROM with no folder gets one that has none."""
    if not request.rom_file:
        return request
    folder = folder_to_make(rom := read_rom(request.rom_file), request)
    if request.states:
        scaffold.write_files(folder, rom, scaffold.rom_files(rom))
    elif not GameFolder(folder).states():
        create_start(folder, rom)
    return replace(request, game=str(folder.absolute()))


def with_a_folder(request: Request, goal: str | None) -> Request:
    """For a request that has been through `with_known_folder`, and still names a ROM."""
    assert request.rom_file
    if goal and goal not in GOALS:
        raise UserError(f"goal: '{goal:.60}' is not known. {suggestion(goal, GOALS)}")
    folder = folder_to_make(rom := read_rom(request.rom_file), request)
    approve = (lambda found: None) if goal else partial(_refuse_a_guess, rom.path, folder)
    game = create_game(
        folder, str(rom.path), request.states, Hints(goal or "auto"), approve=approve
    )
    found = game.found
    assert found
    if not found.is_trainable:
        # The advice is to correct these rules, or to accept one of these suspects.
        details = *found_report.rules(game, found), *found_report.evidence(game, found)
        log.info("%s\n", "\n".join(details))
        raise UserError(found_report.what_to_do(game, found))
    summary = found_report.verdict(game, found), *found_report.rules(game, found)
    log.info("%s\n", "\n".join(summary))
    return replace(request, game=str(folder.absolute()), states=())
