"""Each piece of advice, on a run that is made to have its fault."""

import shlex
from pathlib import Path

import pytest

import retro_dqn
from retro_dqn.report.advice import advise
from retro_dqn.report.commands import Commands
from retro_dqn.report.findings import recorded_findings
from retro_dqn.report.write import _recording
from retro_dqn.runs.episode_table import read_rows
from retro_dqn.runs.history import read_history
from retro_dqn.setup.models import open_player
from retro_dqn.setup.request import Request
from retro_dqn.system import locations
from tests.models import always_choose
from tests.support import (
    BOSS_HEALTH,
    GAME,
    QUICK,
    UNMEASURED,
    config_with,
    game_copy,
    state_with_boss_health,
    write_files,
)
from tests.tools.test_saves import INTO_PLAY, RULES

SETTINGS = QUICK | {"env.max_steps": 100, "evaluation.episodes": 8, "warmup_steps": 2000}


@pytest.fixture(autouse=True)
def no_videos(monkeypatch):
    monkeypatch.setattr("retro_dqn.report.findings._to_show", lambda *_: {})


def quest_run(cli, actions, reward=None, steps=500, **settings):
    files = dict(RULES)
    if reward:
        files["scenario.json"] = RULES["scenario.json"] | {"reward": {"variables": reward}}
    write_files(Path("games/quest"), files)
    cli("state", "games/quest", "Start", "--inputs", INTO_PLAY)
    settings = SETTINGS | {"env.actions": actions} | settings
    return retro_dqn.train("games/quest", steps=steps, seed=1, settings=settings).run_dir


def advice_on(run):
    history, opened = read_history(run), open_player(run, Request())
    findings = recorded_findings(history, opened, _recording(history, opened))
    advice = advise(findings, Commands(history.config, Request()))
    return {a.title: a._replace(command=a.command.replace("RUN", str(run))) for a in advice}


def follow(cli, advice):
    """Run its commands, briefly, and give the last one's JSON."""
    brief = {"train": ["--steps", 2], "solve": ["--steps", 20], "check": ["--steps", 50]}
    for part in advice.command.split("&&"):
        _, name, *rest = shlex.split(part)
        result = cli(name, *rest, *brief.get(name, ["--episodes", 1]), "--json")
        assert result.status == 0, result.err
    return result.json


def test_no_reward(cli):
    (advice,) = advice_on(quest_run(cli, ["NOOP", "RIGHT"], {"stage": {"penalty": -1}})).values()
    assert advice.title == "No reward was ever seen"
    checked = follow(cli, advice)
    assert "stage" in checked["variables"] and checked["findings"]


def test_one_action_dominates(cli):
    run = quest_run(cli, ["RIGHT", "RIGHT+tap A", "LEFT"])
    always_choose(run, 2)
    advice = advice_on(run)["One action dominates"]
    assert "LEFT" in advice.evidence
    config = Path(follow(cli, advice)["run_dir"], "config.yaml").read_text()
    assert "RIGHT+tap A" in config and "50000" in config


def test_a_farmed_reward(cli):
    options = {"evaluation.epsilon": 1, "env.max_steps": 300}
    farmed = quest_run(
        cli, ["LEFT", "RIGHT", "LEFT+tap B"], {"camera": {"reward": 1}}, 700, **options
    )
    assert follow(cli, advice_on(farmed)["The reward is being farmed"])


def test_most_deaths_at_one_place(cli):
    advice = advice_on(quest_run(cli, ["RIGHT", "RIGHT+tap B"]))["Most deaths are at one place"]
    assert advice.evidence.startswith("8 of its 8") and follow(cli, advice)


def test_an_evaluation_far_below_training(cli):
    # Training holds its first action, as a trained agent would. The model then stands still.
    run = quest_run(cli, ["RIGHT", "NOOP", "LEFT"], steps=700, warmup_steps=100)
    rows = [
        row._replace(raw_return=400.0 - row.episode % 2) for row in read_rows(run / "episodes.csv")
    ]
    header = (run / "episodes.csv").read_text().splitlines()[0]
    (run / "episodes.csv").write_text("\n".join([header, *(row.line([]) for row in rows)]) + "\n")
    always_choose(run, 1)
    assert follow(cli, advice_on(run)["The evaluation lies far below training"])


def test_the_commands_of_a_run_with_hooks_name_them_and_no_path():
    config = config_with({"hooks": ["reward"], "steps": 400})
    commands = Commands(config, Request(states=["Stage2", "/far/away/Mine.state"]))
    files = "--state Stage2 --state STATE --hooks HOOKS.py"
    assert commands.train_on() == f"retro-dqn train --init-from RUN --minutes 10 {files}"
    again = "retro-dqn train --config RUN/config.yaml --demo a.bk2 --set steps=null --minutes 10"
    assert commands.train_again("--demo a.bk2") == f"{again} {files}"


def test_a_healthy_run_gets_no_advice():
    model = locations.MODELS / f"{GAME}.safetensors"
    game = game_copy(Path("game"), {"Fight.state": state_with_boss_health(BOSS_HEALTH // 3)})
    settings = UNMEASURED | {
        "env.workers": 4,
        "warmup_steps": 10**6,
        "agent.epsilon": [[0, 0.01]],
        "env.rewind_share": 0,
        "evaluation.episodes": 4,
    }
    run = retro_dqn.train(game, init_from=model, episodes=5, seed=1, settings=settings)
    assert run.warning() is None and advice_on(run.run_dir) == {}
