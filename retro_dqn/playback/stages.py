"""Show that a long job is at work, under the lines that it logs for its stages."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn


@contextmanager
def stage_display() -> Iterator[None]:
    """Only in a terminal."""
    console = Console(stderr=True)
    columns = SpinnerColumn(), "Experimenting, which takes about a minute", TimeElapsedColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        bar.add_task("")
        yield
