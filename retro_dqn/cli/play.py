from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from retro_dqn.cli import options
from retro_dqn.cli.output import Outcome

if TYPE_CHECKING:
    from retro_dqn.setup.request import Request


@options.takes_request("env", "sets")
def play(
    request: "Request",
    model: options.Model = None,
    render: Annotated[bool, Option("--render", help="Show the game in a window.")] = False,
    video: Annotated[
        Path | None, Option(metavar="FILE.mp4|FILE.gif", help="Write a video.")
    ] = None,
    bk2: Annotated[
        Path | None, Option(metavar="DIR", help="Write a stable-retro movie of each episode.")
    ] = None,
    episodes: Annotated[int, Option(min=1, metavar="N", help="How many to play.")] = 1,
    epsilon: options.Epsilon = None,
    scale: options.Scale = None,
    seed: options.Seed = None,
    device: options.Device = "cpu",
) -> Outcome:
    """Watch a model play, in a window or as a video."""
    from retro_dqn.config.seeds import fresh_seed
    from retro_dqn.playback.show import Outputs, show
    from retro_dqn.setup.models import open_player

    outputs = Outputs(render, video, bk2, scale)
    spec, player, path = open_player(model, request, None, device, epsilon)
    seed = fresh_seed() if seed is None else seed
    score, files = show(spec, player, episodes, seed, outputs)

    print(f"{spec.name}, seed {seed}: {score}")
    for file in files:
        print(f"Wrote {file}")
    if not (render or files):
        print("To see it, add --render or --video FILE.mp4.")
    about = {"game": spec.name, "model": str(path), "seed": seed}
    return Outcome(about | {"files": list(map(str, files))} | score.as_json())
