import shlex
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from retro_dqn.cli import options
from retro_dqn.cli.output import Outcome

if TYPE_CHECKING:
    from retro_dqn.setup.request import Request
    from retro_dqn.tools.solving import SolveResult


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
) -> Outcome:
    """Search for a win by going back in time, and save it as a movie."""
    from retro_dqn.playback.progress import SearchProgress
    from retro_dqn.setup.choose.by_name import with_game_named
    from retro_dqn.tools import solving

    request = with_game_named(request)
    with closing(SearchProgress()) as show:
        result = solving.solve(request, minutes, steps, stop_at, seed, out, video, save_state, show)
    _print_result(result, request.game_flags)
    if result.signal:
        return Outcome(result.as_json(), 128 + result.signal)
    return Outcome(result.as_json(), 1 if save_state and not result.state else 0)
