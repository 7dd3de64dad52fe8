"""Read users' JSON and YAML within limits, and word what is wrong with them."""

import codecs
import copy
import json
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from retro_dqn.config.forms import allowed_by, as_number
from retro_dqn.config.other_names import KEY_BY_OTHER_NAME
from retro_dqn.errors import FileError, nearest, suggestion

MAX_JSON_BYTES = 1 << 20
MAX_YAML_BYTES = 64 << 10
MAX_YAML_VALUES = 10_000
MAX_DEPTH = 32
_TOO_DEEP = f"nests deeper than the limit of {MAX_DEPTH} levels. Flatten it."
_NO_BREAK_SPACE = "\N{NO-BREAK SPACE}"  # comes with text pasted from a web page, and is invisible

Model = TypeVar("Model", bound=BaseModel)


def size_text(size: float) -> str:
    for unit, scale in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if size >= scale:
            return f"{size / scale:.4g} {unit}"
    return f"{size:.0f} bytes"


def read_limited(path: Path, limit_bytes: int) -> bytes:
    try:
        if not path.is_file():
            raise FileError(path, "is not a file." if path.exists() else "does not exist.")
        if path.stat().st_size > limit_bytes:
            raise FileError(
                path, f"is larger than the limit of {size_text(limit_bytes)}. Is it the right file?"
            )
        return path.read_bytes()
    except OSError as error:
        raise FileError(path, f"cannot be read: {error.strerror}.") from None


def read_text(path: Path, limit_bytes: int) -> str:
    """As editors and spreadsheets save it: UTF-8, or UTF-16 with its byte order mark."""
    content = read_limited(path, limit_bytes)
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return content.decode("utf-16" if is_utf16 else "utf-8-sig", "replace")


def _depth_within_limit(document: object) -> bool:
    level = [document]
    for _ in range(MAX_DEPTH + 1):
        level = [
            child
            for value in level
            if isinstance(value, dict | list)
            for child in (value.values() if isinstance(value, dict) else value)
        ]
    return not level


def read_json(path: Path) -> Any:
    def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        mapping = dict(pairs)
        for key, value in pairs:
            if mapping[key] is not value and mapping[key] != value:
                raise FileError(path, f"has the key '{key}' twice in one object. Keep one.")
        return mapping

    content = read_limited(path, MAX_JSON_BYTES)
    try:
        document = json.loads(content, object_pairs_hook=unique_keys)
    except json.JSONDecodeError as error:
        raise FileError(
            path, f"line {error.lineno}, column {error.colno}: not JSON. {_json_fix(error)}"
        ) from None
    except RecursionError:
        raise FileError(path, _TOO_DEEP) from None
    except UnicodeDecodeError:
        raise FileError(path, "is not UTF-8 text. Save it as UTF-8.") from None
    except ValueError:
        raise FileError(path, "holds a number with thousands of digits. Shorten it.") from None
    if not _depth_within_limit(document):
        raise FileError(path, _TOO_DEEP)
    return document


def _json_fix(error: json.JSONDecodeError) -> str:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if not error.doc.strip():
        return "The file is empty."
    if "trailing comma" in error.msg or (before.endswith(",") and rest.startswith(("}", "]"))):
        return "Remove the comma before the closing bracket."
    if rest.startswith(("/", "#")):
        return "Remove the comment: JSON has none."
    if rest.startswith(_NO_BREAK_SPACE):
        return "Replace the no-break space with a plain one."
    if before.endswith("0") and rest.startswith(("x", "X")):
        return 'Put the hexadecimal number in quotes, as in "0x02001514".'
    if error.msg == "Extra data":
        return "Remove what follows the last closing bracket."
    return f"{error.msg}."


class _LimitedLoader(yaml.SafeLoader):
    """Measures the document as it is composed, before any alias is expanded."""

    def __init__(self, stream: bytes | str) -> None:
        super().__init__(stream)
        self._depth = 0
        self._values = 0
        self._values_under: dict[int, int] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        mark = self.peek_event().start_mark
        is_alias = self.check_event(yaml.AliasEvent)
        values_before = self._values
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise yaml.MarkedYAMLError(problem=_TOO_DEEP.rstrip("."), problem_mark=mark)
        node = super().compose_node(parent, index)
        self._depth -= 1
        # An alias to a node that is still open contains itself, and so has no end.
        self._values += self._values_under.get(id(node), MAX_YAML_VALUES) if is_alias else 1
        if self._values > MAX_YAML_VALUES:
            problem = f"holds more than the limit of {MAX_YAML_VALUES:,} values"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=mark)
        self._values_under[id(node)] = self._values - values_before
        return node

    def compose_mapping_node(self, anchor: Any) -> Any:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f"the key '{key.value}' stands twice; keep one"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return node


# YAML 1.1 reads 1e-4 as text, which nobody means.
_LimitedLoader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?\d+\.?\d*[eE][-+]?\d+$"), list("-+0123456789")
)


def _yaml_fix(mark: yaml.Mark | None) -> str:
    text = (mark and mark.buffer) or ""
    if mark and text[mark.pointer :].startswith("\t"):
        return " Replace the tab with spaces."
    if _NO_BREAK_SPACE in text:
        line = text.partition(_NO_BREAK_SPACE)[0].count("\n") + 1
        return f" Line {line} has a no-break space: replace it with a plain one."
    return ""


@lru_cache(maxsize=64)
def _parsed(content: bytes | str) -> Any:
    """A run reads its preset and its folder's settings several times, and PyYAML is slow."""
    return yaml.load(content, _LimitedLoader)


def parse_yaml(content: bytes | str, source: Path | str) -> Any:
    try:
        return copy.deepcopy(_parsed(content))
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        fix = _yaml_fix(error.problem_mark)
        raise FileError(source, f"{line}cannot be read as YAML: {error.problem}.{fix}") from None
    except yaml.YAMLError:
        raise FileError(source, "is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, KeyError, AttributeError) as error:  # PyYAML's, for a value such as a date
        raise FileError(source, f"holds a value that YAML cannot read: {error}.") from None


def read_yaml_mapping(path: Path) -> dict[str, Any]:
    document = parse_yaml(read_limited(path, MAX_YAML_BYTES), path)
    if document is not None and not isinstance(document, dict):
        raise FileError(path, "should hold 'key: value' lines.")
    return document or {}


def require_known_version(found: Any, known: int, source: Path | str) -> None:
    found = as_number(found)
    if type(found) is not int or found < 1:
        raise FileError(source, f"version: should be {known}, not {found!r}.")
    if found > known:
        raise FileError(
            source,
            f"has format version {found}, and this retro-dqn reads up to {known}. "
            "Upgrade retro-dqn.",
        )


def _keys_at(model: type[BaseModel], location: Sequence[int | str]) -> list[str]:
    """The valid keys at a place, and after them the dotted keys of the sections there."""

    def sections(model: type[BaseModel], key: object) -> list[type[BaseModel]]:
        field = model.model_fields.get(str(key))
        kinds = allowed_by(field.annotation) if field else ()
        return [kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)]

    for part in location:
        model = next(iter(sections(model, part)), model)
    return list(model.model_fields) + [
        f"{key}.{inner}"
        for key in model.model_fields
        for section in sections(model, key)
        for inner in section.model_fields
    ]


def _unknown_key(model: type[BaseModel], location: Sequence[int | str]) -> str:
    *parents, key = location
    keys = _keys_at(model, parents)
    here = [key for key in keys if "." not in key]
    everywhere = _keys_at(model, ())
    if (ours := KEY_BY_OTHER_NAME.get(str(key).lower())) in everywhere:
        return f"unknown key. Did you mean '{ours}'?"
    # A key in the wrong section is as common as a misspelt one.
    elsewhere = {key.rpartition(".")[2]: key for key in everywhere}
    if not nearest(key, here, 0.8) and (match := nearest(key, elsewhere, 0.8)):
        return f"unknown key. Did you mean '{elsewhere[match]}'?"
    advice = suggestion(key, here) or f"Choose from: {', '.join(here)}."
    return f"unknown key. {advice}"


def _describe(model: type[BaseModel], error: Any) -> str:
    location, kind, given = error["loc"], error["type"], error["input"]
    text = f"{given!r:.60}"
    if kind in ("extra_forbidden", "invalid_key"):
        problem = _unknown_key(model, location)
    elif kind == "missing":
        problem = "is missing. Add it."
    elif kind == "literal_error":
        choices = re.findall(r"'([^']*)'", error["ctx"]["expected"])
        problem = f"{text} is not known. {suggestion(given, choices)}"
    elif kind == "value_error":
        problem = str(error["ctx"]["error"])
    elif kind in ("model_type", "dict_type"):
        problem = f"should be a set of keys with values, not {text}."
    else:
        problem = f"{error['msg'].removeprefix('Input ')}, not {text}."
    key = ".".join(str(part) for part in location if part != "[key]")
    return f"{key}: {problem}" if key else problem


def validate(model: type[Model], document: object, source: Path | str, **context: Any) -> Model:
    """A model's default `version` is the newest that it reads."""
    if (field := model.model_fields.get("version")) and isinstance(document, dict):
        require_known_version(document.get("version", field.default), field.default, source)
    try:
        return model.model_validate(document, context=context)
    except ValidationError as error:
        problems = error.errors(include_url=False)[:50]
        raise FileError(source, *(_describe(model, problem) for problem in problems)) from None
