from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

from retro_dqn.cli import options
from retro_dqn.cli.output import Outcome

if TYPE_CHECKING:
    from retro_dqn.setup.request import Request


@options.takes_request("env", "sets")
def dataset(
    request: "Request",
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
    from retro_dqn.config.seeds import fresh_seed
    from retro_dqn.playback.dataset import refuse_used_folder, write_dataset
    from retro_dqn.setup.models import open_player

    refuse_used_folder(out)
    epsilon = 0.3 if epsilon is None and not policy else epsilon
    spec, player, path = open_player(model, request, policy, device, epsilon)
    seed = fresh_seed() if seed is None else seed
    score = write_dataset(spec, player, episodes, seed, out, path)

    steps = sum(episode.steps for episode in score.episodes)
    print(f"{spec.name}, seed {seed}: {score}\nWrote {steps:,} steps to {out}")
    about = {"game": spec.name, "model": path and str(path), "seed": seed, "out": str(out)}
    return Outcome(about | {"episodes": episodes, "steps": steps} | score.as_json())
