"""What is wrong with an integration, gathered so that all of it is reported at once."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from retro_dqn.errors import FileError, UserError


@dataclass(frozen=True)
class Finding:
    level: Literal["error", "warning"]
    file: str
    message: str

    def __str__(self) -> str:
        return f"{self.file}: {self.message}"


@dataclass
class Findings:
    found: list[Finding] = field(default_factory=list)

    def add(self, finding: Finding) -> None:
        if finding not in self.found:
            self.found.append(finding)

    def error(self, file: Path | str, message: str) -> None:
        self.add(Finding("error", str(file), message))

    def warning(self, file: Path | str, message: str) -> None:
        self.add(Finding("warning", str(file), message))

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Note a file's problems and carry on after the block."""
        try:
            yield
        except FileError as error:
            for problem in error.problems:
                self.error(error.file, problem)

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.found if finding.level == "error"]

    @property
    def warnings(self) -> list[Finding]:
        return [finding for finding in self.found if finding.level == "warning"]

    def raise_errors(self) -> None:
        if self.errors:
            raise UserError("\n".join(map(str, self.errors)))


@contextmanager
def reporting() -> Iterator[Findings]:
    """Log the block's warnings, and raise its errors."""
    findings = Findings()
    with findings.catching():
        yield findings
    for warning in findings.warnings:
        logging.getLogger("retro_dqn").warning("%s", warning)
    findings.raise_errors()
