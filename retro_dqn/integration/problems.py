"""What is wrong with an integration, gathered so that all of it is reported at once."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from retro_dqn.errors import FileError, UserError
from retro_dqn.integration.folders import folder_for_changes


@dataclass(frozen=True)
class Problem:
    level: Literal["error", "warning"]
    file: str
    message: str

    def __str__(self) -> str:
        return f"{self.file}: {self.message}"


def _problem(level: Literal["error", "warning"], file: Path | str, message: str) -> Problem:
    if Path(file).suffix and (own := folder_for_changes(Path(file))):
        # A folder with a data file is a game of its own, and so needs all its files.
        copy = f"its folder, as {own}" if "data" in Path(file).stem else f"it, in {own}"
        message += f" (This file is installed, so make any change in a copy of {copy}.)"
    return Problem(level, str(file), message)


@dataclass
class Problems:
    found: list[Problem] = field(default_factory=list)

    def add(self, *problems: Problem) -> None:
        self.found[:] = dict.fromkeys([*self.found, *problems])

    def error(self, file: Path | str, *messages: str) -> None:
        self.add(*(_problem("error", file, message) for message in messages))

    def warning(self, file: Path | str, *messages: str) -> None:
        self.add(*(_problem("warning", file, message) for message in messages))

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Note a file's problems and carry on after the block."""
        try:
            yield
        except FileError as error:
            self.error(error.file, *error.problems)

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.found if problem.level == "error"]

    @property
    def warnings(self) -> list[Problem]:
        return [problem for problem in self.found if problem.level == "warning"]


@contextmanager
def reporting() -> Iterator[Problems]:
    """Log the block's warnings, and raise its errors."""
    problems = Problems()
    with problems.catching():
        yield problems
    for warning in problems.warnings:
        logging.getLogger("retro_dqn").warning("%s", warning)
    if problems.errors:
        raise UserError("\n".join(map(str, problems.errors)))
