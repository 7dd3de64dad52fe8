import shlex
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

from retro_dqn.cli import options
from retro_dqn.cli.output import Outcome

if TYPE_CHECKING:
    from retro_dqn.setup.request import Request
    from retro_dqn.tools.solving import SolveResult
    from retro_dqn.tools.stages.solving import StagesResult


def _print_result(result: "SolveResult", game_flags: str) -> None:
    verdict = {True: "Won", False: "No win found. The best try", None: "The best try"}[result.won]
    hits = "" if result.hits_taken is None else f", with {result.hits_taken} hits taken"
    print(f"{verdict}: a return of {result.raw_return:g} in {result.length:,} steps{hits}.")
    print(f"The search took {result.steps_searched:,} steps and {result.seconds:.0f} seconds.")
    print(*result.advice, sep="\n", end="\n" * bool(result.advice))
    print("This is one fixed sequence of buttons for one start, and no agent.")
    movie = shlex.quote(str(result.movie))
    if result.state:
        print(f"It leads to:   {result.state}, shown in {result.state.with_suffix('.png')}")
    print(f"Watch it:      retro-dqn play {movie} --render {game_flags}")
    print(f"Learn from it: retro-dqn train --demo {movie} {game_flags}")


def _print_stages(result: "StagesResult") -> None:
    count, game = len(result.stages), shlex.quote(str(result.folder))
    took = f"{result.frames_searched:,} frames and {result.seconds:.0f} seconds"
    print(f"Passed {count} stage{'s' * (count != 1)}. This search took {took}.")
    print(f"See that each is one: {result.picture}")
    if result.farthest:
        state, picture = shlex.quote(str(result.farthest)), result.farthest.with_suffix(".png")
        print(f"In stage {count + 1} it came as far as {picture}")
        print("The same command goes on from there. Or show it the way:")
        print(f"  retro-dqn record {game} --state {state} --out way.bk2")
        print(f"  retro-dqn solve {game} --stages all --play way.bk2")
    print(f"Watch it:      retro-dqn play {shlex.quote(str(result.movie))} --render")
    if count:
        print(f"Learn from it: retro-dqn train --game {game}")


@options.takes_request("config", "sets", "challenge", game=options.GameArgument)
def solve(
    request: "Request",
    minutes: Annotated[
        float | None, Option(min=0.001, metavar="M", help="Stop after this time. Default: 10.")
    ] = None,
    steps: Annotated[
        int | None, Option(min=1, metavar="N", help="Stop after this many. With --seed it repeats.")
    ] = None,
    stop_at: Annotated[
        float | None, Option(metavar="RETURN", help="Stop at this return, where there is no win.")
    ] = None,
    seed: options.Seed = None,
    out: Annotated[
        Path | None, Option(metavar="FILE.bk2", help="The movie. Default: a new one in runs/.")
    ] = None,
    video: options.Video = None,
    save_state: Annotated[
        str | None, Option(metavar="NAME", help="After a win, keep the next stage's start.")
    ] = None,
    stages: Annotated[
        str | None, Option(metavar="N|all", help="Go through this many stages, in one movie.")
    ] = None,
    play: Annotated[
        list[Path] | None,
        Option(metavar="FILE.bk2", help="With --stages, your play from where it is stuck."),
    ] = None,
) -> Outcome:
    """Search for a win by going back in time, and save it as a movie."""
    from retro_dqn.config.layers import last_value
    from retro_dqn.playback.progress import SearchProgress
    from retro_dqn.setup.choose.by_name import with_game_named
    from retro_dqn.tools import solving

    request = with_game_named(request)
    if play and not stages:
        raise BadParameter("needs --stages.", param_hint="--play")
    if stages:
        from retro_dqn.playback.progress import WalkProgress
        from retro_dqn.tools.stages.solving import solve_stages

        if stop_at is not None or save_state or last_value(request.layers, "challenge"):
            others = "--stop-at, --save-state or --challenge"
            raise BadParameter(f"takes no {others}.", param_hint="--stages")
        limits = options.stage_count(stages), minutes, steps
        with closing(WalkProgress()) as line:
            walked = solve_stages(request, *limits, seed, out, video, play or (), line)
        _print_stages(walked)
        return Outcome(walked.as_json(), 128 + walked.signal if walked.signal else 0)
    with closing(SearchProgress()) as show:
        result = solving.solve(request, minutes, steps, stop_at, seed, out, video, save_state, show)
    _print_result(result, request.game_flags)
    if result.signal:
        return Outcome(result.as_json(), 128 + result.signal)
    return Outcome(result.as_json(), 1 if save_state and not result.state else 0)
