"""The shapes of data.json, scenario.json and retro-dqn.yaml.

stable-retro ignores what it does not know, and so fails silently. These refuse it.
"""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StrictInt,
    ValidationInfo,
    model_validator,
)

from retro_dqn.config.forms import Document
from retro_dqn.config.schema import Actions
from retro_dqn.errors import suggestion

SETTINGS_FILE = "retro-dqn.yaml"
SETTINGS_VERSION = 1

Op = Literal[
    "equal", "not-equal", "negative-equal", "less-than", "greater-than", "less-or-equal",
    "greater-or-equal", "zero", "nonzero", "positive", "negative", "sign",
]  # fmt: skip
Measurement = Literal["absolute", "delta"]

_TYPE = re.compile(r"([<>|=]|><|<>|>=|<=)[uidn][1-8]")
_C_TYPE = re.compile(r"[<>]?(u|i|s|uint|int)(8|16|32|64)(_t)?", re.IGNORECASE)
_REMARK = re.compile(r"[_#/$].*|comments?|description|notes?", re.IGNORECASE)


def _known_type(name: str) -> str:
    if _TYPE.fullmatch(clean := name.strip().lower()):
        return clean
    fix = "Write byte order, format and bytes, as in '|u1', '<u2', '>i4' or '>d3'."
    if match := _C_TYPE.fullmatch(name):
        form = f"{'u' if match[1].lower().startswith('u') else 'i'}{int(match[2]) // 8}"
        fix = f"Write '<{form}', or '>{form}' on a big-endian console such as the Genesis."
    raise ValueError(f"'{name}' is not a type. {fix}")


def _hexadecimal_as_number(value: Any) -> Any:
    if isinstance(value, str) and re.fullmatch(r"\s*(0[xX]|\$)[0-9a-fA-F]{1,16}\s*", value):
        return int(value.replace("$", ""), 16)
    if isinstance(value, str) and re.fullmatch(r"[0-9a-fA-F]{1,16}", value):
        raise ValueError(f'"{value}" may be hexadecimal. If so, write "0x{value}".')
    return value


def _known_variable(name: str, info: ValidationInfo) -> str:
    known = (info.context or {}).get("variables")
    if known is not None and name not in known:
        raise ValueError(f"'{name}' is not a variable of the data file. {suggestion(name, known)}")
    return name


def _lua_hook(hook: str) -> str:
    hook = re.sub(r"^lua:", "lua:", hook, flags=re.IGNORECASE)
    if not re.fullmatch(r"lua:[A-Za-z_]\w*", hook, re.ASCII):
        function = hook.rpartition(":")[2] or "function_name"
        raise ValueError(f"'{hook}' would crash the emulator. Write 'lua:{function}'.")
    return hook


Unsigned = Annotated[StrictInt, Field(ge=0, lt=2**64), BeforeValidator(_hexadecimal_as_number)]
Mask = Annotated[StrictInt, Field(ge=-(2**63), lt=2**64), BeforeValidator(_hexadecimal_as_number)]
Reference = Annotated[
    StrictInt, Field(ge=-(2**63), lt=2**63), BeforeValidator(_hexadecimal_as_number)
]
Coefficient = Annotated[float, Field(strict=True, ge=-1e30, le=1e30)]
VariableName = Annotated[str, AfterValidator(_known_variable)]
Hook = Annotated[str, AfterValidator(_lua_hook)]
Extent = Annotated[StrictInt, Field(ge=0, le=4096)]


class Part(Document):
    @model_validator(mode="before")
    @classmethod
    def _without_remarks(cls, value: Any) -> Any:
        """JSON has no comments, so people write them as keys."""
        if not isinstance(value, dict):
            return value
        return {key: item for key, item in value.items() if not _REMARK.fullmatch(str(key))}


class Variable(Part):
    address: Unsigned
    type: Annotated[str, AfterValidator(_known_type)]
    mask: Mask | None = None

    @property
    def width(self) -> int:
        return int(self.type[-1])

    @property
    def is_decimal(self) -> bool:
        return self.type[-2] in "dn"

    @property
    def bounds(self) -> tuple[int, int]:
        """The lowest and the highest value that it can read as."""
        form, bits = self.type[-2], 8 * self.width
        if form == "i":
            low, high = -(1 << bits - 1), (1 << bits - 1) - 1
        else:
            low, high = 0, {"u": 256, "d": 100, "n": 10}[form] ** self.width - 1
        if self.mask is not None and 0 <= self.mask < 2**63:
            return 0, self.mask if form == "i" else min(high, self.mask)
        return low, high


class DataFile(Part):
    info: Annotated[dict[str, Variable], Field(max_length=4096)]


class Test(Part):
    measurement: Measurement = "absolute"
    op: Op | None = None
    reference: Reference = 0

    @property
    def is_yes_or_no(self) -> bool:
        return self.op not in (None, "sign")


class RewardTerm(Test):
    measurement: Measurement = "delta"
    reward: Coefficient = 0
    penalty: Coefficient = 0


class Reward(Part):
    variables: dict[VariableName, RewardTerm] = {}
    time: RewardTerm | None = None
    script: Hook | None = None

    @property
    def terms(self) -> dict[str, RewardTerm]:
        """Those that count: a script replaces them all."""
        return {} if self.script else self.variables


class Condition(Part):
    condition: Literal["any", "all"] = "any"
    variables: dict[VariableName, Test] = {}
    nodes: dict[str, "Condition"] = {}

    def groups(self, path: str) -> Iterator[tuple[str, "Condition"]]:
        """This group and all below it, each with its dotted key."""
        yield path, self
        for name, node in self.nodes.items():
            yield from node.groups(f"{path}.nodes.{name}")

    @property
    def variable_names(self) -> set[str]:
        return {name for _, group in self.groups("") for name in group.variables}


class Done(Condition):
    script: Hook | None = None


class Scenario(Part):
    reward: Reward | None = None
    rewards: list[Reward] = []
    done: Done = Done()
    crop: tuple[Extent, Extent, Extent, Extent] = (0, 0, 0, 0)
    actions: list[list[list[str]]] = []
    scripts: list[str] = []

    @model_validator(mode="after")
    def _one_form_of_reward(self) -> "Scenario":
        if self.reward and self.rewards:
            raise ValueError("has both 'reward' and 'rewards', the per-player form. Keep one.")
        return self

    @property
    def player_reward(self) -> Reward:
        """The first player's reward."""
        return self.reward or (self.rewards[0] if self.rewards else Reward())

    @property
    def uses_lua(self) -> bool:
        return bool(self.player_reward.script or self.done.script)

    @property
    def variable_names(self) -> set[str]:
        return set(self.player_reward.variables) | self.done.variable_names


class Sources(Part):
    """Where a user finds the files that a folder cannot ship."""

    rom: str = ""
    state: str = ""


class Settings(Part):
    version: int = SETTINGS_VERSION
    """The format's version."""
    actions: Actions | None = None
    """The action set, as names with their buttons, or as a list. null finds it by experiment."""
    win: Condition | None = None
    """A condition in the same form as `done`, tested when an episode ends. It determines the win
    rate."""
    life: VariableName | None = None
    """The variable whose fall is a lost life or a hit taken. It speeds up training."""
    sources: Sources = Sources()
    """`rom` and `state`: one sentence each on where to get the file, printed if it is missing."""
    scenario: str | None = None
    """A file in this folder to use instead of `scenario.json`."""
    starts: Annotated[
        dict[Annotated[str, Field(pattern=r"^\w[\w .-]{0,99}$")], str], Field(max_length=64)
    ] = {}
    """Start states by name, as input scripts from power-on, so that a shared folder needs no state
    file. A `.state` file of the same name takes precedence. A run knows such a start by its script,
    since some cores' states differ from one power-on to the next."""
    config: dict[str, Any] = {}
    """Config keys for this game."""
