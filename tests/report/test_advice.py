"""Each piece of advice, on a run that is made to have its fault."""

import shlex
from dataclasses import replace
from pathlib import Path

import pytest
import torch

import retro_dqn
from retro_dqn.report.advice import advise
from retro_dqn.report.findings import played_findings
from retro_dqn.runs.episode_table import read_rows
from retro_dqn.runs.history import read_history
from retro_dqn.runs.weights import load_weights, save_weights
from retro_dqn.setup.models import open_player
from retro_dqn.setup.request import Request
from retro_dqn.system import locations
from tests.support import GAME, QUICK, write_files
from tests.tools.test_saves import INTO_PLAY, RULES

SETTINGS = QUICK | {"env.max_steps": 100, "evaluation.episodes": 4, "warmup_steps": 2000}


@pytest.fixture(autouse=True)
def few_games(monkeypatch):
    """So that the count, and not the clock, ends the play."""
    monkeypatch.setattr("retro_dqn.report.games._MOST_EPISODES", 8)
    monkeypatch.setattr("retro_dqn.report.baselines._EPISODES", 3)
    monkeypatch.setattr("retro_dqn.report.findings._to_show", lambda *_: {})


def quest_run(cli, actions, reward=None, steps=500, **settings):
    files = dict(RULES)
    if reward:
        files["scenario.json"] = RULES["scenario.json"] | {"reward": {"variables": reward}}
    write_files(Path("integrations/quest"), files)
    cli("state", "quest", "Start", "--inputs", INTO_PLAY)
    settings = SETTINGS | {"env.actions": actions} | settings
    return retro_dqn.train("quest", steps=steps, seed=1, settings=settings).run_dir


def always_choose(run, action):
    weights = load_weights(path := run / "weights/best.safetensors")
    count, online = len(weights.config.env.actions), dict(weights.online)
    online["head.weight"] = torch.zeros_like(online["head.weight"])
    bias = online["head.bias"] = torch.zeros_like(online["head.bias"])
    atoms = len(bias) // (count + 1)
    bias.view(-1, atoms)[action, -1] = 20
    save_weights(path, replace(weights, online=online, steps=weights.steps + 1, score=None))


def advice_on(run, model=None):
    findings = played_findings(read_history(run), open_player(model or run, Request()), 300)
    return {advice.title: advice for advice in advise(findings)}


def is_a_command(cli, advice):
    """Each runs as far as its options go."""
    commands = [shlex.split(part)[1:] for part in advice.command.split("&&")]
    return all(cli(*command, "--help").status == 0 for command in commands)


def test_no_reward(cli):
    (advice,) = advice_on(quest_run(cli, ["NOOP", "RIGHT"], {"stage": {"penalty": -1}})).values()
    assert advice.title == "No reward was ever seen"
    assert "warnings: 0" not in cli(*shlex.split(advice.command)[1:], "--steps", 200).out


def test_one_action_dominates(cli):
    run = quest_run(cli, ["RIGHT", "RIGHT+tap A", "LEFT"])
    always_choose(run, 2)
    advice = advice_on(run)["One action dominates"]
    assert "LEFT" in advice.evidence
    assert (
        cli(*shlex.split(advice.command)[1:], "--steps", 1, "--set", "env.max_steps=5").status == 0
    )


def test_a_farmed_reward(cli):
    options = {"evaluation.epsilon": 1, "env.max_steps": 300}
    farmed = quest_run(
        cli, ["LEFT", "RIGHT", "LEFT+tap B"], {"camera": {"reward": 1}}, 700, **options
    )
    assert is_a_command(cli, advice_on(farmed)["The reward is being farmed"])


def test_most_deaths_at_one_place(cli):
    advice = advice_on(quest_run(cli, ["RIGHT", "RIGHT+tap B"]))["Most deaths are at one place"]
    assert advice.evidence.startswith("8 of its 8") and is_a_command(cli, advice)


def test_an_evaluation_far_below_training(cli):
    # Training holds its first action, as a trained agent would. The model then stands still.
    run = quest_run(cli, ["RIGHT", "NOOP", "LEFT"], steps=700, warmup_steps=100)
    rows = [
        row._replace(raw_return=400.0 - row.episode % 2) for row in read_rows(run / "episodes.csv")
    ]
    header = (run / "episodes.csv").read_text().splitlines()[0]
    (run / "episodes.csv").write_text("\n".join([header, *(row.line([]) for row in rows)]) + "\n")
    always_choose(run, 1)
    assert is_a_command(cli, advice_on(run)["The evaluation lies far below training"])


def test_a_healthy_run_gets_no_advice():
    model = locations.MODELS / f"{GAME}.safetensors"
    settings = {
        "env.workers": 4,
        "warmup_steps": 10**6,
        "agent.epsilon": [[0, 0.01]],
        "env.rewind_share": 0,
        "evaluation.episodes": 2,
    }
    run = retro_dqn.train(init_from=model, episodes=5, seed=1, settings=settings)
    assert run.best_evaluation.win_rate and advice_on(run.run_dir) == {}
