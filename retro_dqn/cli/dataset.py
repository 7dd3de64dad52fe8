from functools import partial
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from retro_dqn.cli import options
from retro_dqn.cli.output import Outcome
from retro_dqn.setup.request import Request


@options.takes_request("env", "sets", "hooks", "trust_lua")
def dataset(
    request: Request,
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    model: options.Model = None,
    policy: options.SimplePolicy = None,
    episodes: Annotated[int, Option(min=1, metavar="N", help="How many to play.")] = 10,
    epsilon: Annotated[
        float | None,
        Option(min=0, max=1, metavar="E", help="Share of random actions. A model's default: 0.3."),
    ] = None,
    seed: options.Seed = None,
    device: options.Device = "cpu",
) -> Outcome:
    """Write a model's play as PNG frames with their actions and rewards."""
    if model and policy:
        raise BadParameter("give a MODEL or --policy, not both.")
    from retro_dqn.playback.dataset import refuse_used_folder, write_dataset
    from retro_dqn.setup.models import open_player
    from retro_dqn.training.evaluation import evaluate_player

    refuse_used_folder(out)
    epsilon = 0.3 if epsilon is None and not policy else epsilon
    opened = open_player(model, request, policy, device, epsilon)
    write = partial(write_dataset, folder=out, model=opened.weights)
    score = evaluate_player(opened, episodes, seed, write)
    steps = sum(episode.steps for episode in score.episodes)
    print(f"{score}\nWrote {steps:,} steps to {out}")
    return Outcome(score.as_json() | {"out": str(out), "episodes": episodes, "steps": steps})
