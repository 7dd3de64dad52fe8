"""What every command prints: text, or with --json one object and the text on standard error."""

import functools
import json
import logging
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Any

import typer

from retro_dqn.errors import UserError


@dataclass(frozen=True)
class Outcome:
    report: dict[str, Any]
    status: int = 0


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            print(f"Warning: {record.getMessage()}", file=sys.stderr, flush=True)
        else:
            print(record.getMessage(), flush=True)


def _failure(message: str, status: int = 1) -> Outcome:
    print(message, file=sys.stderr)
    return Outcome({"error": message.removeprefix("Error: ")}, status)


def reporting_failures(command: Callable[..., Outcome]) -> Callable[..., None]:
    @functools.wraps(command)
    def run(**options: Any) -> None:
        log = logging.getLogger("retro_dqn")
        log.setLevel(logging.INFO)
        log.handlers = [_Notices()]
        with redirect_stdout(sys.stderr if options["as_json"] else sys.stdout):
            try:
                outcome = command(**options)
            except UserError as error:
                outcome = _failure(f"Error: {error}")
            except BrokenPipeError:
                raise  # the reader has gone, as with `| head`; typer exits quietly
            except OSError as error:
                place = f"{error.filename}: " if error.filename else ""
                outcome = _failure(f"Error: {place}{error.strerror or error}.")
            except KeyboardInterrupt:
                outcome = _failure("Interrupted.", 130)
        if options["as_json"]:
            print(json.dumps(outcome.report))
        raise typer.Exit(outcome.status)

    return run
