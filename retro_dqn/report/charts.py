"""The numbers that the page's charts draw. Their size does not grow with a run's."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from retro_dqn.report.findings import Findings
from retro_dqn.report.replays import speed_of, steps_shown
from retro_dqn.runs.groups import Group, band
from retro_dqn.runs.history import MEASURES, SMOOTHED_OVER_EPISODES, History
from retro_dqn.runs.recording import RecordedGame

_POINTS, _PERIODS, _MOST_STATES = 200, 20, 64


def _listed(values: Any) -> list[float]:
    return [float(f"{value:.6g}") for value in np.nan_to_num(values)]


def _line(group: Group, measure: str, against: str) -> dict[str, Any]:
    grid, curves = band(group, against, measure, _POINTS)
    parts = {"x": grid, "mean": curves.mean(axis=0)}
    parts |= {"low": curves.min(axis=0), "high": curves.max(axis=0)} if len(curves) > 1 else {}
    return {key: _listed(values) for key, values in parts.items()}


def curves(groups: Sequence[Group]) -> list[dict[str, Any]]:
    """For each group, by what it is drawn against and then by measure."""
    return [
        {"name": group.name, "label": group.label, "game": group.game, "runs": len(group.runs)}
        | {x: {m: _line(group, m, x) for m in MEASURES} for x in ("steps", "minutes")}
        for group in groups
    ]


def endings(history: History) -> list[dict[str, Any]]:
    """Counts in each period of training, from all start states and then from each."""
    edges = np.linspace(0, max(history.total_steps, 1), _PERIODS + 1)
    kinds, states = np.array(history.endings), np.array(history.states)
    names = sorted(set(history.states) - {""})[:_MOST_STATES]
    chosen = [("All start states", np.ones(len(kinds), bool))]
    chosen += [(name, states == name) for name in names if len(names) > 1]
    return [
        {
            "state": name,
            "x": _listed((edges[1:] + edges[:-1]) / 2),
            "counts": [
                [kind, np.histogram(history.steps[is_its & (kinds == kind)], edges)[0].tolist()]
                for kind in sorted(set(history.endings))[:_PERIODS]
            ],
        }
        for name, is_its in chosen
    ]


def returns(findings: Findings) -> dict[str, list[float]]:
    return {
        "The last training episodes, which explore": _listed(
            findings.history.returns[-SMOOTHED_OVER_EPISODES:]
        ),
        "The model": _listed(findings.score.returns[:1000] if findings.score else []),
    }


def time_line(
    game: RecordedGame, steps_per_second: float, actions: Sequence[str]
) -> dict[str, Any]:
    """Against the seconds of its video."""
    length = steps_shown(game)
    steps = np.unique([*range(0, length, speed_of(game)), length - 1])
    lost = np.flatnonzero(game.lives_lost[:length])[:_POINTS]
    rate = steps_per_second * speed_of(game)
    return {
        "x": _listed(steps / rate),
        "returns": _listed(game.returns[steps]),
        "values": _listed(game.values[steps]),
        "actions": [actions[int(game.actions[step])] for step in steps] if actions else [],
        "lost": _listed(lost / rate),
    }
