"""Write reference.md from the commands and the schemas: `make docs`."""

import ast
import html
import inspect
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import typer
import yaml
from pydantic import BaseModel

from retro_dqn.cli.main import app
from retro_dqn.config.forms import allowed_in
from retro_dqn.config.layers import file_layer, merge_layers
from retro_dqn.config.schema import Config
from retro_dqn.integration.schema import Settings
from retro_dqn.sweeps.schema import SweepFile

PAGE = Path(__file__).parent / "reference.md"
_SHARED_BY = 5  # commands, from which on an option is listed once

_INTRODUCTION = """\
# Keys and commands

<!-- `make docs` writes this page. Edit the commands' help, or the schemas' docstrings. -->

[Commands](#commands) · [Config keys](#config-keys) · [retro-dqn.yaml](#retro-dqnyaml) · \
[Sweep files](#sweep-files)"""
_CONFIG_INTRODUCTION = """\
[Runs](runs.md#change-a-setting) says how settings are merged. The defaults are the `cpu` preset's \
on a console game, and under `ppo` the `ppo` preset's. A **schedule** is a number, or a list of \
`[step, value]` points, which is linear between them and constant beyond."""


def _table(heads: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    heads = [*heads]
    cells = [heads, ["---"] * len(heads), *([c.replace("|", r"\|") for c in row] for row in rows)]
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def _help_rows(command: Any) -> list[tuple[str, str]]:
    """As `--help` has them, less the types and the bounds of numbers."""
    context, rows = typer.Context(command), []
    for name, text in filter(None, (each.get_help_record(context) for each in command.params)):
        name, text = re.sub(r" <[^|]*>", "", name), re.sub(r"\s*\[[^]]*x[<>][^]]*]", "", text)
        rows.append((f"`{name}`", html.escape(text, quote=False)))
    return rows


def _commands() -> Iterator[str]:
    commands = typer.main.get_command(app).commands
    rows = {name: _help_rows(command) for name, command in commands.items()}
    uses = Counter(row for own in rows.values() for row in own)
    shared = [row for row, count in uses.items() if count >= _SHARED_BY]
    yield "## Commands"
    yield "`retro-dqn --version` prints the version. Many commands share these options:"
    yield _table(["Option", "Meaning"], shared)
    for name, command in commands.items():
        also = ", ".join(f"`{row[0].strip('`').split()[0]}`" for row in rows[name] if row in shared)
        yield f"### retro-dqn {name}"
        yield f"{command.help} It also takes {also}."
        yield _table(["Option", "Meaning"], [row for row in rows[name] if row not in shared])


def _docstrings(model: type[BaseModel]) -> dict[str, str]:
    """Of its fields. pydantic could read these, but would do so at every start of the program."""
    found = {}
    for base in model.__mro__[: model.__mro__.index(BaseModel)]:
        (definition,) = ast.parse(textwrap.dedent(inspect.getsource(base))).body
        for field, text in pairwise(definition.body):
            if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr):
                found[field.target.id] = " ".join(text.value.value.split())
    return found


def _as_yaml(value: Any) -> str:
    return yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=999)[1:-2]


def _keys(values: BaseModel, prefix: str = "", but: Iterable[str] = ()) -> str:
    """A key with no docstring is an error."""
    model, defaults = type(values), values.model_dump(mode="json", exclude_none=True)
    meanings, rows = _docstrings(model), []
    for name in (name for name in model.model_fields if name not in but):
        words = [f"`{word}`" for word in allowed_in(model, name) if isinstance(word, str)]
        choices = f" Takes {', '.join(words)}." if len(words) > 1 else ""
        default = _as_yaml(defaults.get(name))
        rows.append((f"`{prefix}{name}`", f"`{default}`", meanings[name] + choices))
    return _table(["Key", "Default", "Meaning"], rows)


def _config_keys() -> Iterator[str]:
    config = merge_layers([file_layer("cpu")])
    config = config.but(ppo=merge_layers([file_layer("cpu"), file_layer("ppo")]).ppo)
    is_a_key = _docstrings(Config).keys()
    sections: Mapping[str, Any] = {
        name: value
        for name, value in config
        if name not in is_a_key and isinstance(value, BaseModel)
    }
    yield from ("## Config keys", _CONFIG_INTRODUCTION, _keys(config, but=sections))
    for name, section in sections.items():
        yield from (f"### {name}", _keys(section, f"{name}."))


def reference() -> str:
    files = ["## retro-dqn.yaml", _keys(Settings()), "## Sweep files", _keys(SweepFile())]
    return "\n\n".join([_INTRODUCTION, *_commands(), *_config_keys(), *files]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference())
