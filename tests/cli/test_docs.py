"""The manual against the product."""

import ast
import re
from pathlib import Path

import pytest

from retro_dqn.config.schema import Config
from retro_dqn.sweeps.plan import make_plan
from retro_dqn.sweeps.schema import SweepFile
from retro_dqn.system import locations
from tests.support import ROOT, config_with

PAGES = [ROOT / "README.md", ROOT / "models/README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("key", Config.model_fields)
def test_every_config_key_is_documented(key):
    page = (ROOT / "docs/configuration.md").read_text()
    value = config_with({}).model_dump()[key]
    is_section = isinstance(value, dict) and key != "default_length"
    for name in [f"{key}.{inner}" for inner in value] if is_section else [key]:
        assert f"`{name}`" in page


def test_the_sweep_in_the_manual_is_valid_and_every_key_is_documented(monkeypatch):
    monkeypatch.setattr("retro_dqn.sweeps.plan.settle_reward", lambda *unmeasured: unmeasured)
    page = (ROOT / "docs/cluster.md").read_text()
    Path("mine.yaml").write_text(re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)[0])
    assert len(make_plan(Path("mine.yaml")).trials) == 3 * 3 * 2 * 8
    assert [key for key in SweepFile.model_fields if f"`{key}`" not in page] == []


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


def test_links_lead_to_files():
    links = [
        page.parent / target
        for page in PAGES
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    ]
    assert links and [link for link in links if not link.exists()] == []
