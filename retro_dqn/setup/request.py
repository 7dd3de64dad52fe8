"""What a user asked for. It imports little, since --help loads it."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from retro_dqn.config.hooks import NO_HOOKS, Hooks
from retro_dqn.errors import UserError

if TYPE_CHECKING:
    from retro_dqn.config.layers import Layer


def _as_path(name: str | None) -> str | None:
    is_here = name and not name.startswith(("./", "../", "/", "~")) and Path(name).is_file()
    return f"./{name}" if is_here else name


@dataclass(frozen=True)
class Request:
    """--game with the options that go with it, or --env; and the user's config layers and hooks."""

    game: str | None = None
    rom: str | None = None
    states: Sequence[str] = ()
    scenario: str | None = None
    data: str | None = None
    integrations: Path | None = None
    env_id: str | None = None
    layers: Sequence["Layer"] = ()
    hooks: Hooks = NO_HOOKS
    trusts_lua: bool = False

    def __post_init__(self) -> None:
        if self.game and self.env_id:
            raise UserError("Give a game or a Gymnasium env, not both.")
        # What a user types is a file in the working directory before it is one of the folder.
        for key in ("scenario", "data"):
            object.__setattr__(self, key, _as_path(getattr(self, key)))
        object.__setattr__(self, "states", [*map(_as_path, self.states)])

    @property
    def rom_file(self) -> Path | None:
        """The game, where that is a file and no name or folder."""
        path = Path(self.game or "").expanduser()
        return path if path.is_file() else None

    @property
    def chooses_files(self) -> bool:
        """Whether it replaces any of a game's own."""
        return bool(self.rom or self.states or self.scenario or self.data)

    @property
    def code_flags(self) -> str:
        """Those that run code, which no stored file may ask for, so later commands need them."""
        flags = ["--hooks", str(self.hooks.file)] if self.hooks.file else []
        flags += ["--env", self.env_id] if self.env_id and ":" in self.env_id else []
        return f" {shlex.join(flags)}".rstrip()

    @property
    def game_flags(self) -> str:
        """Those that choose the same game again."""
        files = {"game": self.game, "rom": self.rom, "scenario": self.scenario, "data": self.data}
        chosen = [*files.items(), ("integrations", self.integrations)]
        chosen += [("state", state) for state in self.states]
        return shlex.join(
            part for flag, value in chosen if value for part in (f"--{flag}", str(value))
        )
