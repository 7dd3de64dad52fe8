"""What experiments have found about a game, kept so that its next run starts at once.

A key covers all that an answer depends on, down to our own source. So a run is the same with or
without the cache, and there is no format to keep: other code never reads these files.
"""

import hashlib
import os
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Generic, TypeVar

import platformdirs
from pydantic import TypeAdapter

from retro_dqn.envs.spec import GameSpec, Spec
from retro_dqn.errors import FileError
from retro_dqn.integration.hashes import game_hashes, state_hash
from retro_dqn.integration.loader import Integration
from retro_dqn.runs.journal import repeatable
from retro_dqn.system.atomic import write_file
from retro_dqn.system.locations import PACKAGE

T = TypeVar("T")

CACHE_VARIABLE = "RETRO_DQN_CACHE"


@cache
def _code_hash() -> str:
    digest = hashlib.sha1(version("stable-retro").encode())
    for path in sorted([*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.lua")]):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def _path(game: Integration, question: tuple[object, ...]) -> Path:
    # Whole, since a game's hashes leave out their save memory and their names.
    states = [(state.path.name, state_hash(state)) for state in game.states]
    key = _code_hash(), repeatable(game_hashes(game)), states, question
    folder = os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_dir("retro-dqn")
    return Path(folder, "experiments", f"{hashlib.sha1(repr(key).encode()).hexdigest()}.json")


class Cached(Generic[T]):
    """The answer, of type `kind`, to one question about a game. The question's repr is its name.

    An answer about a spec also depends on its settings. One about an integration does not.
    Nothing is kept where a user's code takes part: for a Gymnasium environment, or with wrappers.
    """

    answer: T  # if it `is_known`

    def __init__(self, about: Spec | Integration, kind: Any, *question: object) -> None:
        self._adapter: TypeAdapter[T] = TypeAdapter(kind)
        self._path, self.is_known = None, False
        if isinstance(about, GameSpec) and not about.wrapping:
            env = about.env.but(workers=None, backend="subprocess")
            self._path = _path(about.integration, (env, about.reward, about.challenge, question))
        elif isinstance(about, Integration):
            self._path = _path(about, question)
        if self._path:
            with suppress(OSError, ValueError):  # it is missing or damaged
                self.answer = self._adapter.validate_json(self._path.read_bytes())
                self.is_known = True

    def keep(self, answer: T) -> T:
        """Returns it as a later run will read it, such as with 1.0 for 1."""
        if not self._path:
            return answer
        text = self._adapter.dump_json(answer)
        with suppress(FileError):  # a cache that cannot be written only costs time
            write_file(self._path, text)
        return self._adapter.validate_json(text)
