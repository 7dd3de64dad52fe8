"""The retro-dqn command. Commands import what they need when they run, to keep --help quick."""

import atexit
import gc
from collections.abc import Callable
from typing import Annotated

import typer

from retro_dqn.cli import (
    check,
    dataset,
    evaluate,
    export,
    games,
    importing,
    new,
    play,
    ram,
    record,
    report,
    solve,
    state,
    sweep,
    train,
)
from retro_dqn.cli.output import Outcome, reporting_failures

app = typer.Typer(
    help="Teach an agent a piece of a retro game.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        from importlib.metadata import version

        print(f"retro-dqn {version('retro-dqn')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    pass


_COMMANDS: dict[str, Callable[..., Outcome]] = {
    "train": train.train,
    "solve": solve.solve,
    "play": play.play,
    "eval": evaluate.evaluate,
    "list": games.list_games,
    "check": check.check,
    "import": importing.import_files,
    "new": new.new,
    "state": state.state,
    "ram": ram.ram,
    "record": record.record,
    "dataset": dataset.dataset,
    "sweep": sweep.sweep,
    "report": report.report,
    "export": export.export,
}
for name, command in _COMMANDS.items():
    # Given as such, a summary is wrapped. One that is taken from the docstring is cut at the edge.
    summary = (command.__doc__ or "").partition("\n")[0]
    app.command(name, short_help=summary)(reporting_failures(command))


def main() -> None:
    # Collecting among torch's objects, as it is imported and at exit, took 0.6 s of 2.6.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    app(prog_name="retro-dqn")
