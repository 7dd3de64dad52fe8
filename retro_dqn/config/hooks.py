"""A user's own reward, network, wrappers and loss. A call or --hooks brings them, and no model."""

import ast
import hashlib
import inspect
import runpy
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from textwrap import dedent
from typing import Any

from retro_dqn.errors import EnvFailure, FileError, UserError
from retro_dqn.system.locations import PACKAGE

NAMES = ("reward", "network", "wrappers", "loss")
_LIBRARIES = [str(PACKAGE), *map(sysconfig.get_path, ("stdlib", "purelib", "platlib"))]

RewardHook = Callable[[dict[str, int], dict[str, int], float], float]
NetworkHook = Callable[[tuple[int, ...]], Any]
Wrapper = Callable[[Any], Any]
LossHook = Callable[[Any, Any, Any], Any]  # of the online network, the target one and a batch


def needed_to_play(names: Iterable[str]) -> list[str]:
    """Of a model's hooks. The others only shaped its training."""
    return [name for name in names if name in ("network", "wrappers")]


def is_users_file(path: str) -> bool:
    return not path.startswith("<frozen") and not any(map(Path(path).is_relative_to, _LIBRARIES))


class HookError(EnvFailure):
    """Its lines are looked up where it is printed, since a worker lacks a notebook's cells."""

    def __init__(self, problem: str, places: Sequence[tuple[str, int | None, str]] = ()) -> None:
        super().__init__(problem, places)

    def __str__(self) -> str:
        problem, places = self.args
        lines = traceback.format_list([traceback.FrameSummary(*place) for place in places])
        return "\n".join([problem, *map(str.rstrip, lines)])


@contextmanager
def calling(hook: str) -> Iterator[None]:
    """Word a failure by the user's own lines."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [(f.filename, f.lineno, f.name) for f in frames if is_users_file(f.filename)]
        cause = "".join(traceback.format_exception_only(error)).strip()
        raise HookError(f"{hook} failed: {cause}", own[-5:]) from error


@dataclass(frozen=True)
class Hooks:
    reward: RewardHook | None = None
    network: NetworkHook | None = None
    wrappers: Sequence[Wrapper] = ()
    loss: LossHook | None = None
    file: Path | None = None

    @property
    def names(self) -> list[str]:
        return [name for name in NAMES if getattr(self, name) not in (None, ())]

    def hashes(self) -> dict[str, str]:
        """Of their file, or of each one whose source Python can find. Comments do not count."""
        given: Any = {name: [getattr(self, name)] for name in NAMES} | {"wrappers": self.wrappers}
        hashes = {}
        for name in ["file"] if self.file else self.names:
            with suppress(OSError, TypeError, SyntaxError, ValueError):
                sources: list[Any] = [dedent(inspect.getsource(p)) for p in given.get(name, ())]
                sources += [self.file.read_bytes()] if self.file else []
                code = "".join(ast.unparse(ast.parse(source)) for source in sources)
                hashes[name] = hashlib.sha1(code.encode()).hexdigest()
        return hashes

    def require(self, names: Iterable[str], source: object) -> None:
        if missing := [name for name in names if name not in self.names]:
            raise UserError(
                f"{source} was made with your own {' and '.join(missing)}, and holds no code. "
                f"Give --hooks FILE.py, or in Python {'=..., '.join(missing)}=..."
            )


NO_HOOKS = Hooks()


def checked_hooks(
    reward: Any = None, network: Any = None, wrappers: Any = (), loss: Any = None
) -> Hooks:
    listed = tuple(wrappers) if isinstance(wrappers, list | tuple) else (wrappers,)
    listed = () if wrappers is None else listed
    if hasattr(network, "state_dict") and not isinstance(network, type):
        raise UserError(
            "network: is a module. Give a function from the observation's shape to one."
        )
    for name, hook in [
        ("reward", reward),
        ("network", network),
        ("loss", loss),
        *(("wrappers", w) for w in listed),
    ]:
        if hook is not None and not callable(hook):
            raise UserError(f"{name}: should be a function or a class, not {hook!r:.60}.")
    return Hooks(reward, network, listed, loss)


def read_hooks(path: Path | None) -> Hooks:
    if not path:
        return NO_HOOKS
    if not (path := path.expanduser()).is_file():
        raise FileError(path, "does not exist. Give --hooks a Python file.")
    sys.path.append(str(path.resolve().parent))  # for the modules beside it
    with calling(str(path)):
        defined = runpy.run_path(str(path.resolve()), run_name="retro_dqn_hooks")
    try:
        hooks = checked_hooks(**{name: defined[name] for name in NAMES if name in defined})
    except UserError as error:
        raise FileError(path, str(error)) from None
    if not hooks.names:
        raise FileError(path, "defines none of reward, network, wrappers and loss. Add one.")
    return replace(hooks, file=path)
