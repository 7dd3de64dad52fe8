from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

from retro_dqn.cli import options
from retro_dqn.cli.output import Outcome, cell, print_table
from retro_dqn.setup.request import Request

if TYPE_CHECKING:
    from retro_dqn.records.scores import Score


def _print_states(score: "Score") -> None:
    rows = [
        [
            *(name, str(len(part.episodes)), cell(part.mean_return, ".1f")),
            *(cell(part.win_rate, ".0%"), cell(part.mean_hits, ".1f")),
            cell(part.seconds_to_win, ".1f"),
        ]
        for name, part in score.by_state().items()
    ]
    if rows:
        print_table(["State"], ("Episodes", "Return", "Wins", "Hits taken", "Seconds to win"), rows)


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
    _print_states(score)
    print("Endings:", ", ".join(f"{name} {count}" for name, count in score.endings.items()))
    if counts := score.action_counts:
        print("Actions:", ", ".join(f"{name} {count:,}" for name, count in counts.items()))
    return Outcome(score.as_json())
