"""What every command prints: text, or with --json one object and the text on standard error."""

import functools
import json
import logging
import signal
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import typer

from retro_dqn.cli.options import AsJson, option, with_options
from retro_dqn.errors import UserError
from retro_dqn.system.signals import Signalled, interrupting
from retro_dqn.system.terminal import PrintableStream, printable

if TYPE_CHECKING:
    from retro_dqn.records.scores import Score


@dataclass(frozen=True)
class Outcome:
    report: dict[str, Any]
    status: int = 0


def cell(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form)


def print_table(
    names: Sequence[str], figures: Sequence[str], rows: Iterable[Sequence[str]]
) -> None:
    """Columns of names, which fold in a narrow terminal, and then columns of figures."""
    from rich.console import Console
    from rich.table import Column, Table

    columns = [Column(name, overflow="fold") for name in names]
    columns += [Column(name, justify="right", no_wrap=True) for name in figures]
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(printable, row))
    width = None if sys.stdout.isatty() else 1000
    Console(file=sys.stdout, markup=False, emoji=False, highlight=False, width=width).print(table)


def print_states(score: "Score") -> None:
    rows = [
        [
            *(name, str(len(part.episodes)), cell(part.mean_return, ".1f")),
            *(cell(part.win_rate, ".0%"), cell(part.mean_hits, ".1f")),
            cell(part.seconds_to_win, ".1f"),
        ]
        for name, part in score.by_state().items()
    ]
    if rows:
        print_table(["State"], ("Episodes", "Return", "Wins", "Hits taken", "Seconds to win"), rows)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        message = printable(record.getMessage())  # under a bar, rich has the streams
        with suppress(OSError):  # a closed terminal must not stop a run from saving
            if record.levelno >= logging.WARNING:
                print(f"Warning: {message}", file=sys.stderr, flush=True)
            else:
                print(message, flush=True)


def _failure(message: str, status: int = 1) -> Outcome:
    print(message, file=sys.stderr)
    return Outcome({"error": message.removeprefix("Error: ")}, status)


def reporting_failures(command: Callable[..., Outcome]) -> Callable[..., None]:
    @functools.wraps(command)
    def run(as_json: bool, **options: Any) -> None:
        log = logging.getLogger("retro_dqn")
        log.setLevel(logging.INFO)
        log.handlers = [_Notices()]
        streams: list[Any] = [PrintableStream(sys.stdout), PrintableStream(sys.stderr)]
        with redirect_stdout(streams[as_json]), redirect_stderr(streams[1]):
            try:
                with interrupting():
                    outcome = command(**options)
            except UserError as error:
                outcome = _failure(f"Error: {error}")
            except BrokenPipeError:
                raise  # the reader has gone, as with `| head`; typer exits quietly
            except OSError as error:
                place = f"{error.filename}: " if error.filename else ""
                outcome = _failure(f"Error: {place}{error.strerror or error}.")
            except MemoryError:
                outcome = _failure("Error: memory ran out. Free some, or raise 'ulimit -v'.")
            except KeyboardInterrupt as interrupt:
                number = interrupt.number if isinstance(interrupt, Signalled) else signal.SIGINT
                outcome = _failure("Interrupted.", 128 + number)
        if as_json:
            print(json.dumps(outcome.report))
        raise typer.Exit(outcome.status)

    return with_options(run, [], [option("as_json", AsJson, False)])
