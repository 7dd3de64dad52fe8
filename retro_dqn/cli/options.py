"""Options that several commands share."""

import functools
import re
from collections.abc import Callable
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from retro_dqn.config.hooks import read_hooks
from retro_dqn.finder import Goal as Goal
from retro_dqn.setup.request import Request

_GAME_HELP = "A game's name or folder, or its ROM."

AsJson = Annotated[bool, Option("--json", help="Write one JSON object to standard output.")]
Game = Annotated[str | None, Option("--game", metavar="G", help=_GAME_HELP)]
Env = Annotated[
    str | None,
    Option("--env", metavar="ID", help="A Gymnasium environment, such as CartPole-v1."),
]
SimplePolicy = Annotated[
    str | None, Option("--policy", metavar="random|hold:ACTION", help="Play this, and no model.")
]
GameArgument = Annotated[
    str | None,
    Argument(metavar="G", help=f"{_GAME_HELP} Default: that of --config, else Crypt Warden."),
]
GameOrRom = Annotated[str, Argument(metavar="G", help="A game's name or folder, or a bare ROM.")]
Rom = Annotated[str | None, Option("--rom", metavar="FILE", help="Use this ROM.")]
States = Annotated[
    list[str] | None,
    Option("--state", metavar="NAME|FILE", help="Start from this state. Repeat for several."),
]
Scenario = Annotated[
    str | None, Option("--scenario", metavar="NAME|FILE", help="Use this for scenario.json.")
]
Data = Annotated[str | None, Option("--data", metavar="NAME|FILE", help="Use this for data.json.")]
Integrations = Annotated[
    Path | None, Option("--integrations", metavar="DIR", help="Look for games here first.")
]
Model = Annotated[
    str | None,
    Argument(
        metavar="MODEL",
        help="A run folder or weights file. Default: the newest run, else the shipped model.",
    ),
]
Configs = Annotated[
    list[str] | None,
    Option("--config", metavar="PRESET|FILE", help="A preset or YAML file. Later ones win."),
]
Sets = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change one config key, as in env.sticky=0."),
]
HooksFile = Annotated[
    Path | None,
    Option(
        "--hooks",
        metavar="FILE.py",
        help="Run this file for your reward, network, wrappers or loss.",
    ),
]
Challenge = Annotated[
    str | None,
    Option("--challenge", metavar="no-hit|fastest|none", help="Win with no hit, or soonest."),
]
TrustLua = Annotated[
    bool | None, Option("--trust-lua", help="Run the Lua script that a model file carries.")
]
Save = Annotated[
    Path | None,
    Option("--save", metavar="FILE.sav|FILE.srm", help="Boot with this battery save."),
]
CheatFiles = Annotated[
    list[Path] | None,
    Option("--cheats", metavar="FILE", help="Known addresses: a .cht, .wch, .mlb or .sym file."),
]
Seed = Annotated[
    int | None, Option("--seed", min=0, metavar="S", help="Default: a fresh one, which is printed.")
]
Device = Annotated[str, Option("--device", metavar="auto|cpu|cuda[:N]", help="Where to run.")]
Scale = Annotated[
    int | None, Option("--scale", min=1, max=8, metavar="N", help="Enlarge the picture.")
]
Video = Annotated[
    Path | None, Option("--video", metavar="FILE.mp4|FILE.gif", help="Write a video.")
]
Epsilon = Annotated[
    float | None, Option("--epsilon", min=0, max=1, metavar="E", help="Share of random actions.")
]


Command = Callable[..., Any]
# Each becomes a part of the request. The first six only for the commands that name them.
_REQUEST_OPTIONS: dict[str, Any] = {
    "env": Env,
    "config": Configs,
    "sets": Sets,
    "hooks": HooksFile,
    "challenge": Challenge,
    "trust_lua": TrustLua,
    "rom": Rom,
    "state": States,
    "scenario": Scenario,
    "data": Data,
    "integrations": Integrations,
}


def stage_count(text: str) -> int | None:
    """Of --stages. None is all."""
    if text.strip().lower() == "all":
        return None
    if not re.fullmatch("[1-9][0-9]{0,2}", text):
        raise BadParameter("give a number from 1 to 999, or all.", param_hint="--stages")
    return int(text)


def option(name: str, annotation: Any, default: Any = None) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def with_options(wrapper: Command, first: list[Parameter], last: list[Parameter]) -> Command:
    """Add to the options that typer reads off a wrapped command, which takes no `request`."""
    own = signature(wrapper).parameters.values()
    listed = [*first, *(p.replace(kind=p.KEYWORD_ONLY) for p in own if p.name != "request"), *last]
    wrapper.__dict__["__signature__"] = Signature(listed)
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in listed}
    return wrapper


def _request(given: dict[str, Any], wants_the_rom: bool) -> Request:
    if given["game"] and given["env"]:
        raise BadParameter("give --game or --env, not both.")
    from retro_dqn.config.layers import assignment_layer
    from retro_dqn.setup.arguments import make_request

    changes, hooks = [*map(assignment_layer, given.pop("sets") or [])], given.pop("hooks")
    return make_request(given.pop("game"), changes, read_hooks(hooks), wants_the_rom, **given)


def takes_request(
    *named: str, game: Any = Game, default: Any = None
) -> Callable[[Command], Command]:
    """The command's first argument is made from the options that choose a game."""
    names = [*named, *list(_REQUEST_OPTIONS)[6:]]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**options: Any) -> Any:
            given = {name: options.pop(name, None) for name in ("game", *_REQUEST_OPTIONS)}
            return command(_request(given, wants_the_rom=game is GameOrRom), **options)

        shared = [option(name, _REQUEST_OPTIONS[name]) for name in names]
        first = [option("game", game, default), *shared[: len(named)]]
        return with_options(run, first, shared[len(named) :])

    return decorate
