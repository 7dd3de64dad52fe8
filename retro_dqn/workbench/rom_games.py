"""A ROM file given as the game: make its folder once, and use that."""

import logging
import re
from dataclasses import replace
from pathlib import Path

from retro_dqn.errors import FileError, UserError
from retro_dqn.integration.files import expected_hashes
from retro_dqn.integration.finder import GameFolder, all_games
from retro_dqn.integration.rom import Rom, read_rom
from retro_dqn.setup.request import Request
from retro_dqn.workbench import found_report
from retro_dqn.workbench.finder.goals import Hints
from retro_dqn.workbench.new import create_game
from retro_dqn.workbench.scaffold import Written

log = logging.getLogger("retro_dqn")


def _folder_for(rom: Rom, root: Path) -> Path:
    """Named as stable-retro names games. Another ROM or game of that name keeps it."""
    title = "".join(word[0].upper() + word[1:] for word in re.findall(r"[^\W_]+", rom.path.stem))
    name = f"{title[:60] or 'Game'}-{rom.console.name}"
    is_ours = rom.sha1 in expected_hashes(GameFolder(root / name))
    is_taken = name.lower() in (
        game.name.lower() for game in all_games(root if root.is_dir() else None)
    )
    return root / (name.replace("-", f"{rom.sha1[:6]}-") if is_taken and not is_ours else name)


def with_a_folder(request: Request) -> Request:
    path = Path(request.game or "").expanduser()
    if not path.is_file():
        return request
    folder = _folder_for(
        read_rom(path), (request.integrations or Path("integrations")).expanduser()
    )
    if GameFolder(folder).file("scenario.json"):
        record, scenario = Written.read(folder), folder / "scenario.json"
        if not record.is_usable and record.is_untouched(scenario):
            raise FileError(
                folder,
                "was made for this ROM, and no reward was found. To see the suspects again: "
                f"retro-dqn new {found_report.as_argument(folder)} --goal auto",
            )
        log.info("Using %s, which was made for this ROM.", folder)
        return replace(request, game=str(folder.absolute()))
    game = create_game(folder, str(path), request.states, Hints())
    assert game.findings
    log.info("%s", found_report.describe(game, game.findings))
    if not game.findings.is_usable:
        raise UserError(found_report.what_to_do(game, game.findings))
    log.info("Wrote %s.\n", folder)
    return replace(request, game=str(folder.absolute()), states=())
