from typing import Annotated

from typer import BadParameter, Option

from retro_dqn.cli import options
from retro_dqn.cli.output import Outcome, print_states
from retro_dqn.setup.request import Request


@options.takes_request("env", "sets", "hooks", "challenge", "trust_lua")
def evaluate(
    request: Request,
    model: options.Model = None,
    policy: options.SimplePolicy = None,
    episodes: Annotated[int, Option(min=1, metavar="N", help="How many to play.")] = 100,
    epsilon: options.Epsilon = None,
    seed: options.Seed = None,
    device: options.Device = "auto",
) -> Outcome:
    """Score a model or a simple policy on fresh episodes."""
    if model and policy:
        raise BadParameter("give a MODEL or --policy, not both.")
    from retro_dqn.setup.models import open_player
    from retro_dqn.training.evaluation import evaluate_player

    score = evaluate_player(open_player(model, request, policy, device, epsilon), episodes, seed)
    print(score)
    print_states(score)
    print("Endings:", ", ".join(f"{name} {count}" for name, count in score.endings.items()))
    if counts := score.action_counts:
        print("Actions:", ", ".join(f"{name} {count:,}" for name, count in counts.items()))
    return Outcome(score.as_json())
