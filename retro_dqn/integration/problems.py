"""What is wrong with an integration, gathered so that all of it is reported at once."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from retro_dqn.errors import FileError, UserError


@dataclass(frozen=True)
class Problem:
    level: Literal["error", "warning"]
    file: str
    message: str

    def __str__(self) -> str:
        return f"{self.file}: {self.message}"


@dataclass
class Problems:
    found: list[Problem] = field(default_factory=list)

    def add(self, *problems: Problem) -> None:
        self.found[:] = dict.fromkeys([*self.found, *problems])

    def error(self, file: Path | str, *messages: str) -> None:
        self.add(*(Problem("error", str(file), message) for message in messages))

    def warning(self, file: Path | str, *messages: str) -> None:
        self.add(*(Problem("warning", str(file), message) for message in messages))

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
