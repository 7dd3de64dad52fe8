"""A picture of returns or win rates against steps and against minutes."""

import io
import math
import textwrap
from collections.abc import Sequence
from itertools import product

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.ticker import EngFormatter

from retro_dqn.runs.groups import Group, band
from retro_dqn.runs.history import MEASURES

_MOST_NAMED = 10  # there are ten colours
_LABEL_COLUMNS, _LABEL_LINES = 130, 3
_ROW_INCHES, _LINE_INCHES = 4.6, 0.15


def _label(group: Group) -> str:
    """Without characters that the font lacks. The group's number still identifies it."""
    known, count = get_font(findfont(FontProperties())).get_charmap(), len(group.runs)
    label = "".join(letter if ord(letter) in known else "?" for letter in group.label)
    label = textwrap.fill(label, _LABEL_COLUMNS, max_lines=_LABEL_LINES)
    return f"{label} ({count} run{'s' * (count > 1)})"


def _best_first(group: Group) -> float:
    mean = group.as_json()["mean_return"]
    return math.inf if mean is None else -mean


def curves_png(groups: Sequence[Group], measures: Sequence[str] = ("return",)) -> bytes:
    """Each game has its own rows, as returns compare only within one. The best ten are named."""
    games = list(dict.fromkeys(product((group.game for group in groups), measures)))
    wrapped_lines = sum(sorted(_label(group).count("\n") for group in groups)[-_MOST_NAMED:])
    height = (_ROW_INCHES + _LINE_INCHES * wrapped_lines) * len(games)
    figure = Figure(figsize=(12, height), layout="constrained")
    rows = figure.subplots(len(games), 2, sharey="row", squeeze=False)
    for (game, measure), row in zip(games, rows, strict=True):
        of_game = [group for group in groups if group.game == game]
        ranked = sorted(of_game, key=_best_first)
        unnamed = {group.name for group in ranked[_MOST_NAMED:]}
        for against, axes in zip(("steps", "minutes"), row, strict=True):
            for group in of_game:
                grid, curves = band(group, against, measure)
                if group.name in unnamed:
                    axes.plot(grid, curves.mean(axis=0), color="0.8", linewidth=0.8, zorder=1)
                    continue
                dot = "o" if measure.startswith("eval") else ""  # there may be only one
                (line,) = axes.plot(
                    grid,
                    curves.mean(axis=0),
                    label=_label(group),
                    marker=dot,
                    markevery=[-1] if len(grid) else None,
                )
                ends = curves.min(axis=0), curves.max(axis=0)
                axes.fill_between(grid, *ends, color=line.get_color(), alpha=0.2, linewidth=0)
            axes.set_xlabel(against)
            axes.grid(alpha=0.3)
        if unnamed:
            row[0].plot([], [], color="0.8", label=f"{len(unnamed)} more, with lower returns")
        row[0].xaxis.set_major_formatter(EngFormatter(sep=""))
        row[0].set_ylabel(MEASURES[measure])
        legend = row[0].legend(loc="lower left", bbox_to_anchor=(0, 1), frameon=False, fontsize=9)
        for text in legend.get_texts():
            text.set_parse_math(False)  # a name may hold dollar signs
    figure.savefig(png := io.BytesIO(), format="png", dpi=100)
    return png.getvalue()
