"""Find the game that a movie was made on."""

import os
from contextlib import suppress
from pathlib import Path

from retro_dqn.config.schema import GameChoice
from retro_dqn.errors import FileError, UserError
from retro_dqn.integration import store
from retro_dqn.integration.folders import GameFolder, find_game
from retro_dqn.integration.loader import read_integration
from retro_dqn.integration.movie import Movie
from retro_dqn.integration.problems import Problems
from retro_dqn.setup.choose.trust import are_users_own, untrusted_lua
from retro_dqn.setup.request import Request


def _found(movie: Movie, request: Request) -> tuple[str, GameFolder]:
    """By its name beside it or among the games, or else the folder that it lies in."""
    name, here = Path(movie.game).name, movie.path.resolve().parent
    near = [
        path
        for path in (movie.folder, here, here / name)
        if path and path.name == name and path.is_dir() and GameFolder(path).json_files()
    ]
    by_name = [name] if name not in ("", "..") else []
    around = [here] if GameFolder(here).file("data.json") else []
    for game in map(str, [*near, *by_name, *around]):
        with suppress(UserError):
            return game, find_game(game, request.integrations)
    raise FileError(
        movie.path,
        f"names its game '{movie.game:.80}', and there is none of that name here. Give its folder "
        "as --game.",
    )


def game_of_movie(movie: Movie, request: Request) -> str:
    with suppress(OSError):
        made_on = Path(os.fsdecode(store.movie_record(movie.content).read_bytes()))
        if made_on.is_dir():
            return str(made_on)
    game, folder = _found(movie, request)
    found = read_integration(folder, GameChoice(rom=request.rom), Problems())
    if found and not request.scenario and not are_users_own(found.scripts, movie.path, request):
        raise untrusted_lua(movie.path, f"leads to {folder.path}, with")
    return game
