from typing import Annotated

from typer import Option

from retro_dqn.cli import options
from retro_dqn.cli.output import Outcome


def list_games(
    everything: Annotated[
        bool, Option("--all", help="Include stable-retro's games that have no ROM here.")
    ] = False,
    integrations: options.Integrations = None,
) -> Outcome:
    """List the games, and what each still needs."""
    from retro_dqn.tools import listing

    games = listing.list_games(integrations)
    listed = [game for game in games if everything or not (game.missing and game.from_stable_retro)]
    width = max(len(game.name) for game in listed)
    for game in sorted(listed, key=lambda game: game.from_stable_retro):
        status = f"needs {', '.join(game.missing)}" if game.missing else "ready"
        print(f"{game.name:{width}}  {status}")
    if len(listed) < len(games):
        print(f"{len(games) - len(listed):,} more of stable-retro's need a ROM; --all lists them.")
    entries = [
        {"name": g.name, "ready": not g.missing, "missing": g.missing, "folder": str(g.folder)}
        for g in games
    ]
    return Outcome({"games": entries})
