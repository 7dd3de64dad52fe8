from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from retro_dqn.cli import options
from retro_dqn.cli.output import Outcome
from retro_dqn.setup.request import Request

if TYPE_CHECKING:
    from retro_dqn.envs.spec import Spec
    from retro_dqn.integration.movie import Movie


def _game_of_movie(movie: "Movie", request: Request) -> "Spec":
    from retro_dqn.setup.choose.by_movie import game_of_movie
    from retro_dqn.setup.games.player_view import NO_AGENT
    from retro_dqn.setup.resolve import resolve

    if not (request.game or request.env_id):
        request = replace(request, game=game_of_movie(movie, request))
    return resolve(request, [NO_AGENT])[1]


def _save_next_stage(spec: "Spec", wins: "list[Movie]", path: Path) -> Path | None:
    from retro_dqn.envs.spec import GameSpec
    from retro_dqn.tools.states.next_stage import save_next_stage

    if not wins:
        print("No state was saved, as no episode was won. Give more --episodes, or use solve.")
        return None
    assert isinstance(spec, GameSpec)
    remarks = save_next_stage(spec.integration, wins[0], path)
    print(f"It leads to {path}, shown in {path.with_suffix('.png')}", *remarks, sep="\n")
    return path


@options.takes_request("env", "sets", "hooks", "challenge", "trust_lua")
def play(
    request: Request,
    model: Annotated[
        str | None,
        Argument(
            metavar="MODEL|FILE.bk2",
            help="A run, weights or a movie. Default: the newest run, else the shipped model.",
        ),
    ] = None,
    render: Annotated[bool, Option("--render", help="Show the game in a window.")] = False,
    video: options.Video = None,
    bk2: Annotated[
        Path | None, Option(metavar="DIR", help="Write a stable-retro movie of each episode.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE.bk2", help="Save the episode as a movie, with your play.")
    ] = None,
    players: Annotated[
        int, Option(min=1, max=2, metavar="N", help="With 2, you have pad 2 against the agent.")
    ] = 1,
    episodes: Annotated[int, Option(min=1, metavar="N", help="How many to play.")] = 1,
    stages: Annotated[
        str | None, Option(metavar="N|all", help="Play the stages of solve --stages in a row.")
    ] = None,
    best_of: Annotated[
        int | None, Option(min=1, max=100_000, metavar="N", help="Play N, and show only the best.")
    ] = None,
    overlay: Annotated[
        bool,
        Option("--overlay", help="Draw the buttons, the return, the variables and the values."),
    ] = False,
    save_state: Annotated[
        str | None, Option(metavar="NAME", help="After a win, keep the next stage's start.")
    ] = None,
    epsilon: options.Epsilon = None,
    scale: options.Scale = None,
    seed: options.Seed = None,
    device: options.Device = "cpu",
) -> Outcome:
    """Watch a model or a movie play, in a window or as a video. A game button takes over."""
    if overlay and not (video or render):
        raise BadParameter("draws on a video, so give --video FILE too.", param_hint="--overlay")
    if best_of and episodes > 1:
        raise BadParameter("give --best-of or --episodes, not both.")
    if out and episodes > 1:
        raise BadParameter("holds one episode. For several, give --bk2 DIR.", param_hint="--out")
    if players > 1 and (best_of or not render):
        raise BadParameter("needs --render, and no --best-of.", param_hint="--players")
    is_plain = episodes == players == 1 and not (best_of or bk2 or out or save_state)
    if stages and (not is_plain or (model or "").lower().endswith(".bk2")):
        others = "--episodes, --best-of, --players, --bk2, --out or --save-state"
        raise BadParameter(f"is for a model, with no {others}.", param_hint="--stages")
    from retro_dqn.envs.movie_player import MoviePlayer
    from retro_dqn.integration.movie import is_movie, movie_from_bytes, read_movie
    from retro_dqn.playback.movies import show_movie
    from retro_dqn.playback.show import Outputs, best_number, show, show_best
    from retro_dqn.setup.models import open_player
    from retro_dqn.tools.states.next_stage import stage_path
    from retro_dqn.training.evaluation import evaluate_player

    outputs = Outputs(
        window=render,
        video=video,
        movie_folder=bk2,
        scale=scale,
        overlay=overlay,
        recordings=[] if save_state else None,
        movie=out,
        players=players,
    )
    report: dict[str, Any]
    if model and is_movie(model):
        if bk2 or out or players > 1 or episodes > 1 or epsilon or best_of:
            raise BadParameter(
                "a movie plays once, as it is: drop --bk2, --out, --players, --episodes, "
                "--best-of and --epsilon."
            )
        movie = read_movie(Path(model).expanduser())
        spec = _game_of_movie(movie, request)
        stage = stage_path(spec, save_state) if save_state else None
        print(f"Movie: {movie.path}, on {spec.name}")
        with MoviePlayer(spec, movie) as player:
            score, movies = show_movie(player, outputs), [player.played]
        report = {"game": spec.name, "movie": str(movie.path)}
    elif stages:
        from retro_dqn.tools.stages.playing import TRIES, StagePlay

        in_a_row, stage = StagePlay(options.stage_count(stages), outputs), None
        opened = open_player(model, request, None, device, epsilon)
        score = evaluate_player(opened, TRIES, seed, in_a_row)
        report = {"stages": [vars(tries) for tries in in_a_row.report]}
        print(in_a_row)
    else:
        opened = open_player(model, request, None, device, epsilon)
        spec, watch = opened.spec, partial(show_best if best_of else show, outputs=outputs)
        stage = stage_path(spec, save_state) if save_state else None
        score, report = evaluate_player(opened, best_of or episodes, seed, watch), {}
        movies = [movie_from_bytes(Path("the win"), r.content) for r in outputs.recordings or ()]
    print(score)
    if best_of:
        best = best_number(score, spec.challenge)
        report = {"best_of": best_of, "shown": best}
        print(f"Showed the best of {best_of}: {score.episodes[best]}")
    for file in outputs.files:
        print(f"Wrote {file}")
    report |= score.as_json() | {"files": list(map(str, outputs.files))}
    if stage:
        shown = [score.episodes[best]] if best_of else score.episodes
        wins = [movie for movie, episode in zip(movies, shown, strict=False) if episode.won]
        saved = _save_next_stage(spec, wins, stage)
        return Outcome(report | {"state": saved and str(saved)}, 0 if saved else 1)
    if not (render or outputs.files):
        print("To see it, add --render or --video FILE.mp4.")
    return Outcome(report)
