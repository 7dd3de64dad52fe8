"""Values as people type them: a fixed word in any letter case, and a number in quotes."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_validator

Same = TypeVar("Same", bound=BaseModel)

_WHOLE = re.compile(r"[-+]?(0|[1-9][0-9]{0,24})")
_DECIMAL = re.compile(r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")


def as_number(value: Any) -> Any:
    """An int where it is whole. Digits after a leading 0 stay text: they may be hexadecimal."""
    if isinstance(value, str) and _WHOLE.fullmatch(value.strip()):
        return int(value)
    if isinstance(value, str) and _DECIMAL.fullmatch(value.strip()):
        value = float(value)
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) <= 2**53
    return int(value) if is_whole else value


def allowed_by(annotation: Any) -> Iterator[Any]:
    """The plain types and the fixed words in an annotation."""
    if get_origin(annotation) is Literal:
        yield from get_args(annotation)
    elif get_origin(annotation) is None:
        yield annotation
    else:
        for argument in get_args(annotation):
            yield from allowed_by(argument)


@cache
def allowed_in(model: type[BaseModel], field: str | None) -> tuple[Any, ...]:
    """The plain types and the fixed words that a field of a model takes."""
    return tuple(allowed_by(model.model_fields[str(field)].annotation))


def as_meant(value: Any, allowed: tuple[Any, ...]) -> Any:
    """The clean form of a field's value. Free text, such as a name, stays as it is."""
    if isinstance(value, list | tuple):
        return [as_meant(item, allowed) for item in value]
    if str in allowed:
        return value
    if isinstance(value, str) and value.strip().lower() in allowed:
        return value.strip().lower()
    return as_number(value) if int in allowed or float in allowed else value


class Document(BaseModel):
    """A part of a file that people write. It refuses unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def but(self: Same, **changes: Any) -> Same:
        """A copy with these values, which are not checked."""
        return self.model_copy(update=changes)

    @field_validator("*", mode="before")
    @classmethod
    def _as_meant(cls, value: Any, info: ValidationInfo) -> Any:
        return as_meant(value, allowed_in(cls, info.field_name))
