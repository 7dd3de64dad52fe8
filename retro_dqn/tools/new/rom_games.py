"""Make the folder for a ROM that has none."""

import logging
from dataclasses import replace

from retro_dqn.errors import UserError
from retro_dqn.finder.suspects import Hints
from retro_dqn.integration.rom import read_rom
from retro_dqn.setup.choose.by_rom import folder_to_make
from retro_dqn.setup.request import Request
from retro_dqn.tools.new import found_report
from retro_dqn.tools.new.create import create_game

log = logging.getLogger("retro_dqn")


def with_a_folder(request: Request) -> Request:
    """For a request that has been through `with_known_folder`, and still names a ROM."""
    assert request.rom_file
    folder = folder_to_make(rom := read_rom(request.rom_file), request)
    game = create_game(folder, str(rom.path), request.states, Hints())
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
