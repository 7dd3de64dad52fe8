"""`train`, from a ROM that has no folder yet to the run's report."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from retro_dqn.setup.request import Request
from retro_dqn.training.callbacks import Callback
from retro_dqn.training.result import Interrupted, TrainResult
from retro_dqn.workers import fork_server

log = logging.getLogger("retro_dqn")


def _with_report(result: TrainResult, request: Request, opens_the_game: bool) -> TrainResult:
    from retro_dqn.report.write import write_run_report

    return replace(result, report=write_run_report(result.run_dir, request, opens_the_game))


def train(
    request: Request,
    run_dir: Path | None,
    init_from: str | Path | None,
    resume: Path | None,
    callbacks: Sequence[Callback],
    goal: str | None = None,
) -> TrainResult:
    fork_server.start_early()
    if request.rom_file:
        from retro_dqn.tools.new.rom_games import with_a_folder  # the whole finder

        request = with_a_folder(request, goal)
    elif goal:
        log.warning("--goal is ignored: it is for a ROM that has no folder yet.")
    from retro_dqn.training.trainer import train_request  # torch, once the folder is sound

    try:
        result = train_request(request, run_dir, init_from, resume, callbacks)
    except Interrupted as interrupted:  # the user is waiting, so nothing more is played
        interrupted.result = _with_report(interrupted.result, request, False)
        raise
    return _with_report(result, request, True)
