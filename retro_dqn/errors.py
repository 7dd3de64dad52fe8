"""Failures that a user can fix. The command line prints them without a traceback."""

import difflib
import shlex
from collections.abc import Iterable
from pathlib import Path


class UserError(Exception):
    """Says what is wrong and what to do about it."""


class EnvFailure(UserError):
    """An env could not go on. What has been learned from it is sound."""


class FileError(UserError):
    """One or more problems in one file."""

    def __init__(self, file: Path | str, *problems: str) -> None:
        super().__init__(file, *problems)
        self.file = str(file)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(f"{self.file}: {problem}" for problem in self.problems)


def command(*words: object) -> str:
    """A command to advise, quoted so that it can be pasted."""
    return shlex.join(["retro-dqn", *map(str, words)])


def nearest(word: object, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    by_lower_case = {choice.lower(): choice for choice in choices}
    matches = difflib.get_close_matches(str(word)[:100].lower(), by_lower_case, 1, cutoff)
    return by_lower_case[matches[0]] if matches else None


def suggestion(word: object, choices: Iterable[str]) -> str:
    """A sentence with the nearest choice, and all of them where they are few."""
    choices = list(choices)
    match = nearest(word, choices)
    guess = f"Did you mean '{match}'?" if match else ""
    listed = f"Choose from: {', '.join(choices)}." if 0 < len(choices) <= 20 else ""
    return f"{guess} {listed}".strip()
