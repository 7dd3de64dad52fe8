from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from retro_dqn.cli import options
from retro_dqn.cli.output import Outcome

if TYPE_CHECKING:
    from retro_dqn.setup.request import Request


@options.takes_request("env", "sets", "hooks")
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
    from retro_dqn.playback.show import Outputs, show
    from retro_dqn.setup.models import open_player
    from retro_dqn.training.evaluation import evaluate_player

    outputs = Outputs(render, video, bk2, scale)
    opened = open_player(model, request, None, device, epsilon)
    score = evaluate_player(opened, episodes, seed, partial(show, outputs=outputs))
    print(score)
    for file in outputs.files:
        print(f"Wrote {file}")
    if not (render or outputs.files):
        print("To see it, add --render or --video FILE.mp4.")
    return Outcome(score.as_json() | {"files": list(map(str, outputs.files))})
