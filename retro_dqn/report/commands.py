"""The commands that a page advises. It names no path, so a word in capitals is a blank."""

import re
import shlex
from dataclasses import dataclass

from retro_dqn.config.schema import Config
from retro_dqn.setup.request import Request


def _name_or_blank(given: object, blank: str) -> str:
    return blank if re.search(r"[/\\~]|^\.+$", str(given)) else shlex.quote(str(given))


@dataclass(frozen=True)
class Commands:
    """Each goes on with the run's game and settings, and the files that the page was asked for."""

    config: Config
    request: Request

    @property
    def _game_flags(self) -> list[str]:
        request = self.request
        files = [("rom", request.rom), *(("state", state) for state in request.states)]
        files += [("scenario", request.scenario), ("data", request.data)]
        return [f"--{key} {_name_or_blank(name, key.upper())}" for key, name in files if name]

    @property
    def _game(self) -> list[str]:
        return [_name_or_blank(self.request.game, "GAME")] if self.request.game else []

    @property
    def _code_flags(self) -> list[str]:
        """No stored file may ask for code, so every command names it again."""
        flags = ["--hooks HOOKS.py"] if self.config.hooks else []
        if ":" in (env_id := self.request.env_id or self.config.env_id or ""):
            flags.append(f"--env {shlex.quote(env_id)}")
        return flags

    def _line(self, *words: str) -> str:
        return " ".join(["retro-dqn", *words])

    def _on_the_game(self, *words: str) -> str:
        game = [f"--game {name}" for name in self._game]
        return self._line(*words, *game, *self._game_flags, *self._code_flags)

    def train_again(self, flags: str) -> str:
        """From the start, and not within the run's own limit of steps or episodes."""
        lifted = [f"--set {key}=null" for key in ("steps", "episodes") if getattr(self.config, key)]
        return self._on_the_game("train --config RUN/config.yaml", flags, *lifted, "--minutes 10")

    def train_on(self) -> str:
        if self.request.game or self.request.chooses_files:  # which a resume refuses
            return self._on_the_game("train --init-from RUN --minutes 10")
        return self._on_the_game("train --resume RUN --minutes 10")

    def evaluate(self, model: str = "RUN") -> str:
        return self._on_the_game("eval", model)

    def report(self) -> str:
        return self._on_the_game("report RUN --html page.html")

    def check(self) -> str:
        flags = "--config RUN/config.yaml --verbose", *self._game_flags, *self._code_flags
        return self._line("check", *self._game, *flags)

    def train_with_a_search(self) -> str:
        """A search takes no hooks, and needs none."""
        no_hooks = ["--set 'hooks=[]'"] if self.config.hooks else []
        flags = "--config RUN/config.yaml --out way.bk2", *self._game_flags, *no_hooks
        return f"{self._line('solve', *self._game, *flags)} && {self.train_again('--demo way.bk2')}"
