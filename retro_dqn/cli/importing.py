from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from retro_dqn.cli import options
from retro_dqn.cli.output import Outcome


def import_files(
    paths: Annotated[
        list[Path], Argument(metavar="ROM_OR_ZIP_OR_FOLDER...", help="ROMs and published states.")
    ],
    game: Annotated[
        str | None, Option(metavar="G", help="Keep them for this game, whatever their hash.")
    ] = None,
    integrations: options.Integrations = None,
) -> Outcome:
    """Keep ROMs and states of known games in your own store, where every command finds them."""
    from retro_dqn.integration import store
    from retro_dqn.integration.folders import find_game
    from retro_dqn.tools.importing import Importer

    only_for = find_game(game, integrations) if game else None
    results = Importer(integrations, only_for).run([path.expanduser() for path in paths])
    kept = [result for result in results if result.games]
    left = [result for result in results if not result.games]
    for result in kept:
        print(f"{result.file}: imported for {', '.join(result.games)}")
    for result in left:
        print(f"{result.file}{f' (SHA-1 {result.sha1})' if result.sha1 else ''}: {result.problem}")
    print(f"Imported {len(kept)} of {len(results)} ROMs and states into {store.root()}")
    report = {"imported": list(map(asdict, kept)), "unmatched": list(map(asdict, left))}
    return Outcome(report | {"store": str(store.root())}, 0 if kept else 1)
