"""The commands that the manual shows."""

import re
import shlex

from tests.support import ROOT


def commands_in(page, title=None):
    """The arguments of each, on a page of docs/ or under one of its headings."""
    text = (ROOT / "docs" / page).read_text()
    if title:
        text = text.split(f"\n## {title}\n")[1].split("\n## ")[0]
    lines = re.findall(r"^(?:\$ )?retro-dqn ([a-z]+(?: .*)?)$", text, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]
