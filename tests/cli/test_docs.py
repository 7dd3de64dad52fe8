"""The manual against the product."""

import ast
import re
import runpy
from pathlib import Path

import pytest
import typer
import yaml

from retro_dqn.cli.main import app
from retro_dqn.integration.schema import Scenario, Settings
from retro_dqn.sweeps.plan import make_plan
from retro_dqn.system import locations
from tests.manual import commands_in
from tests.support import QUICK_SETS, ROOT

PAGES = [*ROOT.glob("*.md"), ROOT / "models/README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_reference_is_not_stale():
    generator = runpy.run_path(str(ROOT / "docs/make_reference.py"))
    assert generator["reference"]() == generator["PAGE"].read_text(), "Run: make docs"


def test_every_command_in_the_manual_is_accepted():
    program = typer.main.get_command(app)
    commands = [command for page in PAGES for command in commands_in(page)]
    assert len(commands) > 40
    for name, *arguments in commands:
        program.commands[name].make_context(name, arguments)


def test_the_first_run_is_trained_watched_scored_resumed_and_shared_as_written(cli):
    train, play = commands_in("getting-started.md")
    later = [
        commands_in("runs.md", title) for title in ("Resume or fine-tune", "Evaluate", "Share")
    ]
    (resume,), (evaluate,), (_, _, dataset) = later
    assert cli(*train, "--steps", 120, *QUICK_SETS, "--set", "env.max_steps=20").status == 0
    assert cli(*play).status == 0 and Path("fight.mp4").exists()
    assert len(cli(*evaluate, "--episodes", 2, "--json").json["returns"]) == 2
    assert cli(*resume, "--steps", 160, "--json").json["steps"] >= 160
    assert cli(*dataset, "--episodes", 1).status == 0 and Path("data/dataset.json").exists()


def test_the_repaired_rules_in_the_manual_are_valid():
    page = (ROOT / "docs/your-game.md").read_text()
    data, rules, settings = map(
        yaml.safe_load, re.findall(r"```(?:json|yaml)\n(.*?)```", page, re.S)
    )
    assert {*Scenario.model_validate(rules).variable_names} == data["info"].keys()
    assert Settings.model_validate(settings).win


def test_the_sweep_in_the_manual_is_valid(monkeypatch):
    monkeypatch.setattr("retro_dqn.sweeps.plan.settle_reward", lambda *unmeasured: unmeasured)
    page = (ROOT / "docs/runs.md").read_text()
    Path("mine.yaml").write_text(re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)[0])
    assert len(make_plan(Path("mine.yaml")).trials) == 3 * 3 * 2 * 8


def test_troubleshooting_quotes_only_messages_that_exist():
    texts = "\n".join(
        node.value
        for path in locations.PACKAGE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    )
    rows = re.findall(r"^\| (`.*?`) \|", (ROOT / "docs/troubleshooting.md").read_text(), re.M)
    quoted = [words for row in rows for words in re.findall("`(.*?)`", row)]
    assert len(quoted) > 40 and [words for words in quoted if words not in texts] == []


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (file, anchor)
