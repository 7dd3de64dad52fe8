"""What a user asked for."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from retro_dqn.config.hooks import NO_HOOKS, Hooks
from retro_dqn.config.layers import Layer, dotted_layer, flags_layer, game_choice, last_value
from retro_dqn.errors import FileError, UserError
from retro_dqn.integration.folders import GameFolder, find_game

_VIDEO_SECONDS = 20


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
    layers: Sequence[Layer] = ()
    hooks: Hooks = NO_HOOKS
    trusts_lua: bool = False

    def __post_init__(self) -> None:
        if self.game and self.env_id:
            raise UserError("Give a game or a Gymnasium env, not both.")
        # What a user types is a file in the working directory before it is one of the folder.
        for key in ("scenario", "data"):
            object.__setattr__(self, key, _as_path(getattr(self, key)))
        object.__setattr__(self, "states", [*map(_as_path, self.states)])

    def with_flags(self, flags: Layer, videos: bool = False) -> "Request":
        layers = [*self.layers, flags]
        if videos and not last_value(layers, "evaluation.video_seconds"):
            layers.append(dotted_layer("--videos", "evaluation.video_seconds", _VIDEO_SECONDS))
        return replace(self, layers=layers)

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

    def game_name(self) -> str | None:
        return find_game(self.game, self.integrations).name if self.game else self.env_id

    def find_stored_game(self, game: str) -> GameFolder:
        """A stored path that is gone, as on another machine, is looked up by its last part."""
        is_gone = Path(game).is_absolute() and not Path(game).exists()
        try:
            return find_game(Path(game).name if is_gone else game, self.integrations)
        except UserError:
            if not is_gone:
                raise
            raise FileError(
                game, "does not exist. If the game's folder has moved, give its path as --game."
            ) from None

    def over(self, below: Sequence[Layer] = ()) -> list[Layer]:
        """All layers, in order. Naming the game that is already chosen keeps its chosen files."""
        layers, game = [*below, *self.layers], self.game
        if game:
            named, chosen = find_game(game, self.integrations), game_choice(layers).game
            with suppress(UserError):
                game = chosen if named.path == self.find_stored_game(chosen).path else game
            # Files that are chosen with no game beside them are meant for this one.
            naming = [n for n, layer in enumerate(layers, 1) if last_value([layer], "game")]
            layers.insert(max(naming, default=0), flags_layer(game=game))
        files = {"rom": self.rom, "scenario": self.scenario, "data": self.data}
        own = flags_layer(game=game, env_id=self.env_id, states=list(self.states), **files)
        return [*layers, own]
