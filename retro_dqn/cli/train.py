import logging
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

from retro_dqn.cli import options
from retro_dqn.cli.output import Outcome, print_states
from retro_dqn.setup.request import Request

if TYPE_CHECKING:
    from retro_dqn.training.result import TrainResult

log = logging.getLogger("retro_dqn")


def _print_result(result: "TrainResult", again: str) -> None:
    run = shlex.quote(str(result.run_dir))
    print(
        f"\n{result.steps:,} steps and {result.episodes:,} episodes in "
        f"{result.seconds / 60:.1f} minutes of training, at {result.steps_per_second:,.0f} steps/s."
    )
    if result.best_evaluation:
        print(f"Best weights: {result.best_evaluation}")
        if len(result.best_evaluation.by_state()) > 1:
            print_states(result.best_evaluation)
    if result.random_play:
        print(f"Random play:  {result.random_play}")
    if result.best_evaluation and not result.is_scored_afresh:
        print("Fresh games were cut short for time, so that score is the one that chose them.")
        print(f"Score it:     retro-dqn eval {run}{again}")
    if result.report:
        print(f"Report:       {result.report}")
    print(f"Watch it:     retro-dqn play {run} --render{again}")
    if warning := result.warning(again):
        log.warning("%s", warning)


@options.takes_request("env", "config", "sets", "hooks", "challenge", "trust_lua")
def train(
    request: Request,
    steps: Annotated[int | None, Option(min=1, metavar="N", help="Stop at this step.")] = None,
    episodes: Annotated[
        int | None, Option(min=1, metavar="N", help="Stop at this episode.")
    ] = None,
    minutes: Annotated[
        float | None, Option(min=0, metavar="M", help="Train for this long. Scoring comes on top.")
    ] = None,
    stop_at: Annotated[
        float | None,
        Option(metavar="MEAN_RETURN", help="Stop when the model scores this mean."),
    ] = None,
    seed: options.Seed = None,
    device: options.Device = "",
    run_dir: Annotated[
        Path | None, Option(metavar="DIR", help="Default: runs/<game>_<time>.")
    ] = None,
    init_from: Annotated[
        str | None, Option(metavar="MODEL", help="Start from this model's weights.")
    ] = None,
    resume: Annotated[
        Path | None, Option(metavar="RUN", help="Go on with this run. Limits replace its own.")
    ] = None,
    demo: Annotated[
        list[str] | None,
        Option(metavar="FILE.bk2", help="Learn from this play. Repeat for several."),
    ] = None,
    goal: Annotated[
        options.Goal | None,
        Option(case_sensitive=False, help="For a ROM that has no folder: the reward to find."),
    ] = None,
    render: Annotated[bool, Option("--render", help="Show one worker in a window.")] = False,
    videos: Annotated[
        bool, Option("--videos", help="Save up to 20 seconds of each evaluation as a video.")
    ] = False,
) -> Outcome:
    """Train an agent. The first limit reached ends the run."""
    if resume and (run_dir or init_from):
        raise BadParameter("goes with neither --run-dir nor --init-from.", param_hint="--resume")
    from retro_dqn.playback.progress import displays
    from retro_dqn.setup.arguments import with_train_flags
    from retro_dqn.tools import training
    from retro_dqn.training.result import Interrupted

    limits = {"steps": steps, "episodes": episodes, "minutes": minutes, "stop_at": stop_at}
    request = with_train_flags(request, demo, videos, **limits, seed=seed, device=device or None)
    callbacks = displays(True, render)
    status = 0
    try:
        result = training.train(request, run_dir, init_from, resume, callbacks, goal and goal.value)
    except Interrupted as interrupted:
        result, status = interrupted.result, 128 + interrupted.signal
        print(f"Interrupted. The run is saved in {result.run_dir}.")
    _print_result(result, again := request.code_flags)
    if status:
        go_on = f"retro-dqn train --resume {shlex.quote(str(result.run_dir))}{again}"
        print(f"Go on:        {go_on}")
        if result.best_step not in (None, result.steps):
            print(f"The best weights are of step {result.best_step:,}. For the last to compete:")
            print(f"              {go_on} --steps {result.steps}")
    return Outcome(result.as_json(), status)
