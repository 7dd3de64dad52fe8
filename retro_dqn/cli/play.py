from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from retro_dqn.cli import options
from retro_dqn.cli.output import Outcome
from retro_dqn.setup.request import Request

if TYPE_CHECKING:
    from retro_dqn.playback.show import Outputs
    from retro_dqn.records.scores import Score


def _play_movie(path: Path, request: Request, outputs: "Outputs") -> "tuple[Score, dict[str, Any]]":
    from retro_dqn.envs.movie_player import MoviePlayer
    from retro_dqn.integration.movie import read_movie
    from retro_dqn.playback.movies import show_movie
    from retro_dqn.setup.choose.by_movie import game_of_movie
    from retro_dqn.setup.games.player_view import NO_AGENT
    from retro_dqn.setup.resolve import resolve

    movie = read_movie(path)
    if not (request.game or request.env_id):
        request = replace(request, game=game_of_movie(movie, request))
    spec = resolve(request, [NO_AGENT])[1]
    print(f"Movie: {path}, on {spec.name}")
    with MoviePlayer(spec, movie) as player:
        return show_movie(player, outputs), {"game": spec.name, "movie": str(path)}


@options.takes_request("env", "sets", "hooks", "challenge", "trust_lua")
def play(
    request: Request,
    model: Annotated[
        str | None,
        Argument(
            metavar="[MODEL|FILE.bk2]",
            help="A run, weights or a movie. Default: the newest run, else the shipped model.",
        ),
    ] = None,
    render: Annotated[bool, Option("--render", help="Show the game in a window.")] = False,
    video: options.Video = None,
    bk2: Annotated[
        Path | None, Option(metavar="DIR", help="Write a stable-retro movie of each episode.")
    ] = None,
    episodes: Annotated[int, Option(min=1, metavar="N", help="How many to play.")] = 1,
    best_of: Annotated[
        int | None, Option(min=1, max=100_000, metavar="N", help="Play N, and show only the best.")
    ] = None,
    overlay: Annotated[
        bool, Option("--overlay", help="Draw the buttons, the return and the values in the video.")
    ] = False,
    epsilon: options.Epsilon = None,
    scale: options.Scale = None,
    seed: options.Seed = None,
    device: options.Device = "cpu",
) -> Outcome:
    """Watch a model or a movie play, in a window or as a video."""
    if overlay and not (video or render):
        raise BadParameter("draws on a video, so give --video FILE too.", param_hint="--overlay")
    if best_of and episodes > 1:
        raise BadParameter("give --best-of or --episodes, not both.")
    from retro_dqn.integration.movie import is_movie
    from retro_dqn.playback.show import Outputs, best_number, show, show_best
    from retro_dqn.setup.models import open_player
    from retro_dqn.training.evaluation import evaluate_player

    outputs = Outputs(render, video, bk2, scale, overlay)
    if model and is_movie(model):
        if bk2 or episodes > 1 or epsilon or best_of:
            raise BadParameter(
                "a movie plays once, as it is: drop --bk2, --episodes, --best-of and --epsilon."
            )
        score, report = _play_movie(Path(model).expanduser(), request, outputs)
    else:
        opened = open_player(model, request, None, device, epsilon)
        watch = partial(show_best if best_of else show, outputs=outputs)
        score, report = evaluate_player(opened, best_of or episodes, seed, watch), {}
    print(score)
    if best_of:
        best = best_number(score, opened.spec.challenge)
        report = {"best_of": best_of, "shown": best}
        print(f"Showed the best of {best_of}: {score.episodes[best]}")
    for file in outputs.files:
        print(f"Wrote {file}")
    if not (render or outputs.files):
        print("To see it, add --render or --video FILE.mp4.")
    return Outcome(report | score.as_json() | {"files": list(map(str, outputs.files))})
