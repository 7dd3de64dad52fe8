"""The retro-dqn command. Commands import what they need when they run, to keep --help quick."""

import typer

from retro_dqn.cli import check, evaluate, games, play, train
from retro_dqn.cli.output import reporting_failures

app = typer.Typer(
    help="Teach an agent a piece of a retro game.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

for name, command in {
    "train": train.train,
    "play": play.play,
    "eval": evaluate.evaluate,
    "list": games.list_games,
    "check": check.check,
}.items():
    app.command(name)(reporting_failures(command))


def main() -> None:
    app(prog_name="retro-dqn")
