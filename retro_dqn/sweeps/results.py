"""Write a sweep's results: two tables, the learning curves, and the best config."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from retro_dqn.playback.curves import curves_png
from retro_dqn.runs.folder import write_settings
from retro_dqn.runs.groups import Group
from retro_dqn.runs.history import read_history
from retro_dqn.sweeps.folders import SweepFolders
from retro_dqn.sweeps.plan import Variant
from retro_dqn.sweeps.ranking import Ranking
from retro_dqn.sweeps.record import Record
from retro_dqn.system.atomic import write_file

_DRAWN_VARIANTS = 8
_OF_ONE_RUN = {"seed": True, "device": True, "agent": {"threads"}, "ppo": {"threads"}}
_OF_ONE_GAME = ("actions", "action_bounds", "crop")


def _cell(value: Any) -> Any:
    """A spreadsheet would run text that begins like a formula."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return value


def _write_csv(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in [rows[0], *(r.values() for r in rows)])
    write_file(path, text.getvalue().encode())


def _setting_cells(variant: Variant) -> dict[str, Any]:
    numbers = {key: value for key, value in variant.settings.items() if type(value) in (int, float)}
    return {f"set {key}": value for key, value in (variant.texts | numbers).items()}


def _shared_values(all_values: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """What the configs agree on, within each section."""
    shared = {}
    for key, value in all_values[0].items():
        if all(values[key] == value for values in all_values):
            shared[key] = value
        elif isinstance(value, dict) and key != "default_length":
            others = [values[key] for values in all_values]
            shared[key] = {k: v for k, v in value.items() if all(o[k] == v for o in others)}
    return shared


def best_settings(variant: Variant) -> dict[str, Any]:
    """Its complete config, without what is specific to a seed, a machine or one of its games."""
    by_game = {trial.game: trial.config for trial in variant.trials}
    left_out: dict[str, Any] = dict(_OF_ONE_RUN)
    if len(by_game) > 1:
        left_out["env"] = {key for key in _OF_ONE_GAME if f"env.{key}" not in variant.settings}
    return _shared_values([c.model_dump(mode="json", exclude=left_out) for c in by_game.values()])


def _groups(ranking: Ranking, folders: SweepFolders) -> list[Group]:
    groups = []
    for place, (variant, _) in enumerate(ranking[:_DRAWN_VARIANTS], 1):
        # People share the picture, so it names no folder.
        texts = {k: re.sub(r"(?<![\w.])~?/[^\"]*/", "", v) for k, v in variant.texts.items()}
        for game in variant.games:
            trials = [trial for trial in variant.trials if trial.game == game]
            paths = [folders.find(trial.name) for trial in trials]
            runs = [read_history(path) for path in paths if (path / "config.yaml").exists()]
            if drawn := list(filter(None, runs)):
                name = f"{place}{game.removeprefix(trials[0].config.played)}"
                groups.append(Group(name, drawn, texts))
    return groups


def write_results(
    ranking: Ranking, records: Mapping[str, Record], folders: SweepFolders
) -> dict[str, Any]:
    """Returns the sweep's report."""
    entries, ranking_rows, trials, trial_rows = [], [], [], []
    for place, (variant, scores) in enumerate(ranking, 1):
        games, cells = [asdict(score) for score in scores], _setting_cells(variant)
        entries.append({"rank": place, "settings": variant.settings, "games": games})
        for game in map(asdict, scores):
            game["ci95_low"], game["ci95_high"] = game.pop("ci95") or (None, None)
            ranking_rows.append({"rank": place, **game, **cells})
        for trial in variant.trials:
            record, path = records[trial.name], str(folders.find(trial.name))
            about = {"rank": place, "run_dir": path, "game": trial.game, "seed": trial.config.seed}
            about |= record.model_dump(exclude={"version", "rungs", "nodes"})
            trials.append(about | {"settings": variant.settings, "nodes": record.nodes})
            trial_rows.append(about | cells)
    _write_csv(folders.results / "ranking.csv", ranking_rows)
    _write_csv(folders.results / "trials.csv", trial_rows)

    best, picture = folders.results / "best.yaml", folders.results / "curves.png"
    winner, its_scores = ranking[0]
    if any(score.seeds for score in its_scores):
        write_settings(best, best_settings(winner))
    else:
        best.unlink(missing_ok=True)  # of an earlier ranking
    if groups := _groups(ranking, folders):
        write_file(picture, curves_png(groups))
    else:
        picture.unlink(missing_ok=True)
    return {
        "sweep_dir": str(folders.results),
        "ranking": entries,
        "trials": trials,
        "best_config": str(best) if best.exists() else None,
        "picture": str(picture) if groups else None,
    }
