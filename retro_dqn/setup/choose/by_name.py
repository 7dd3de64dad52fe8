"""Look the game's name up, once. All later stages have its folder."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from retro_dqn.config.documents import validate
from retro_dqn.config.layers import Layer, game_choice, last_value
from retro_dqn.config.schema import GameChoice
from retro_dqn.errors import UserError
from retro_dqn.integration.folders import GameFolder, find_game, find_stored_game
from retro_dqn.setup.request import Request


class Chosen(NamedTuple):
    files: GameChoice
    folder: GameFolder | None  # None for a Gymnasium environment


def game_name(request: Request) -> str | None:
    return find_game(request.game, request.integrations).name if request.game else request.env_id


def with_game_named(request: Request) -> Request:
    """With the game and the files that its configs choose, as if flags had named them."""
    if request.game:
        return request
    files, folder = choose_game(request)
    if not folder:
        raise UserError(f"The config names {files.env_id}. Give a console's game.")
    request = replace(request, game=folder.as_game, rom=files.rom, states=files.states)
    return replace(request, scenario=files.scenario, data=files.data)


def _with_flags(files: GameChoice, request: Request) -> GameChoice:
    flags = {key: getattr(request, key) for key in GameChoice.model_fields}
    given = {key: value for key, value in flags.items() if value not in (None, [])}
    lower = dict(files) | ({"env_id": None} if request.game else {})
    return validate(GameChoice, lower | given, "the options")


def choose_game(request: Request, below: Sequence[Layer] = ()) -> Chosen:
    """The request's flags go over its layers, and those over a model's or a run's `below`."""
    layers = [*below, *request.layers]
    files = game_choice(layers)
    if not request.game:
        files = _with_flags(files, request)
        return Chosen(
            files, None if files.env_id else find_stored_game(files.game, request.integrations)
        )
    folder = find_game(request.game, request.integrations)
    if naming := [n for n, layer in enumerate(layers, 1) if last_value([layer], "game")]:
        with suppress(UserError):  # naming the game that is already chosen keeps its files
            if (stored := find_stored_game(files.game, request.integrations)).path == folder.path:
                return Chosen(_with_flags(files, request), stored)
        # Only files that are chosen with no game beside them are meant for this one.
        files = game_choice(layers[naming[-1] :])
    return Chosen(_with_flags(files, request), folder)
