"""Gather a report's findings, and fill in its page."""

import base64
import logging
import math
from collections.abc import Sequence
from contextlib import closing
from importlib.resources import files
from pathlib import Path

import jinja2
import numpy as np

from retro_dqn.errors import UserError
from retro_dqn.records.scores import mean_variables
from retro_dqn.report import charts, verdict
from retro_dqn.report.advice import advise
from retro_dqn.report.baselines import SEED
from retro_dqn.report.commands import Commands
from retro_dqn.report.findings import Findings, recorded_findings, stored_findings
from retro_dqn.report.replays import speed_of, steps_shown
from retro_dqn.runs.folder import RunFolder
from retro_dqn.runs.groups import Group, group_by_settings
from retro_dqn.runs.history import SMOOTHED_OVER_EPISODES, History, read_any_history
from retro_dqn.runs.recording import Recording, read_recording
from retro_dqn.setup.models import OpenPlayer, open_player
from retro_dqn.setup.request import Request
from retro_dqn.system.atomic import write_file
from retro_dqn.training.scoring import Scorer

log = logging.getLogger("retro_dqn")

_MOST_GROUPS, _MOST_VARIABLES = 100, 40
_NO_GAME = (
    "There are no videos or pictures, as the ROM, or something else that the model needs to "
    "play, was not at hand when this page was written."
)
_INTERRUPTED = "There are no videos or pictures, as the run was interrupted."
_NO_SCREEN = "There are no videos or pictures, as the game draws none."


def _recording(history: History, opened: OpenPlayer) -> Recording:
    """The run's own, unless it has none of these weights on these files."""
    if opened.is_as_trained and (
        stored := read_recording(RunFolder(history.path), history.scores.model_step)
    ):
        return stored
    log.info("Playing some games for the page.")
    settings = history.config.evaluation
    with closing(Scorer(opened.spec, settings)) as scorer:
        return scorer.play(opened.player, scorer.games(SEED, settings.step_budget))


def _findings(history: History, request: Request, is_own: bool) -> tuple[Findings, str]:
    """And why there may be no videos. The error itself names paths, so it stays off the page."""
    try:
        opened = open_player(history.path, request, is_own=is_own)
        findings = recorded_findings(history, opened, _recording(history, opened))
    except UserError as error:
        if request.game or request.chooses_files:  # the stored scores are not what was asked for
            raise
        log.warning("The page has no videos, as the model cannot play here: %s", error)
        return stored_findings(history), _NO_GAME
    return findings, _NO_SCREEN


def _merit(history: History) -> tuple[bool, float]:
    if score := history.scores.model:
        return True, score.mean_corrected_return
    return False, -math.inf if history.training_return is None else history.training_return


def _by_state(findings: Findings) -> list[dict]:
    history, scores = findings.history, findings.score.by_state() if findings.score else {}
    states, rows = np.array(history.states), []
    for name in sorted({*history.states, *scores} - {""})[:_MOST_GROUPS]:
        its = history.returns[states == name]
        rows.append({"name": name, "score": scores.get(name), "episodes": len(its)})
        rows[-1]["training"] = its[-SMOOTHED_OVER_EPISODES:].mean() if len(its) else None
    return rows


def html_report(
    groups: Sequence[Group], request: Request, is_own: bool = False, opens_the_game: bool = True
) -> bytes:
    """It looks closely at the best run of the first game. One that has just trained `is_own`."""
    best = max((run for g in groups if g.game == groups[0].game for run in g.runs), key=_merit)
    groups = sorted(groups, key=lambda group: max(map(_merit, group.runs)), reverse=True)
    if opens_the_game:
        findings, why_no_videos = _findings(best, request, is_own)
    else:
        findings, why_no_videos = stored_findings(best), _INTERRUPTED
    spec, score = findings.spec, findings.score
    rate = spec.steps_per_second if spec else 1
    actions = spec.action_space.choices if spec else []
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("retro_dqn.report", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["base64"] = lambda content: base64.b64encode(content).decode()
    pages.filters |= {"returns": verdict.return_text, "wins": verdict.wins_text}
    pages.filters |= {"speed": speed_of, "steps_shown": steps_shown}
    page = pages.get_template("page.html").render(
        findings=findings,
        run=best,
        group=next(group for group in groups if any(run is best for run in group.runs)),
        groups=groups[:_MOST_GROUPS],
        run_count=sum(len(group.runs) for group in groups),
        verdict=verdict.verdict(findings),
        training=verdict.training_text(best),
        advice=advise(findings, Commands(best.config, request)),
        why_no_videos=why_no_videos,
        states=_by_state(findings),
        variables=[*mean_variables(score.episodes if score else []).items()][:_MOST_VARIABLES],
        plotly=(files("plotly") / "package_data/plotly.min.js").read_text("utf-8"),
        data={
            "curves": charts.curves(groups[:_MOST_GROUPS]),
            "game": best.config.played,
            "endings": charts.endings(best),
            "returns": charts.returns(findings),
            "valueKind": findings.value_kind,
            "timeLines": [charts.time_line(g, rate, actions) for g, _ in findings.videos.values()],
        },
    )
    return page.encode(errors="replace")


def write_run_report(run_dir: Path, request: Request, opens_the_game: bool) -> Path | None:
    """At the end of training, which has saved all else. So no failure here may end the command."""
    path = RunFolder(run_dir).report
    env_id = request.env_id if ":" in (request.env_id or "") else None
    own = Request(
        integrations=request.integrations, env_id=env_id, hooks=request.hooks, trusts_lua=True
    )
    try:
        groups = group_by_settings([read_any_history(run_dir)])
        write_file(path, html_report(groups, own, True, opens_the_game))
    except (Exception, KeyboardInterrupt) as error:
        why = str(error) or "it was interrupted"
        log.warning("The run is saved, but %s was not written: %s", path, why)
        return None
    return path
