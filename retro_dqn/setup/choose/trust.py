"""Lua is code. A model or a movie may lead to the user's own, and never to what came with it."""

from collections.abc import Iterable
from pathlib import Path

from retro_dqn.errors import FileError
from retro_dqn.integration.folders import search_roots
from retro_dqn.setup.request import Request
from retro_dqn.system import locations


def are_users_own(scripts: Iterable[Path], received: Path, request: Request) -> bool:
    """In a folder of games, unless that is ./integrations and may have been unpacked with it."""
    roots, here = search_roots(request.integrations), Path("integrations").resolve()
    is_named = request.integrations and request.integrations.expanduser().resolve() == here
    if received.resolve().is_relative_to(Path.cwd()) and not is_named:
        roots = [root for root in roots if root != here or root == locations.INTEGRATIONS]
    return request.trusts_lua or all(any(map(s.is_relative_to, roots)) for s in scripts)


def untrusted_lua(received: Path, verb: str) -> FileError:
    return FileError(
        received,
        f"{verb} a Lua script, which is code, and nothing of it was run. If you trust its "
        "author, give --trust-lua; or give your own folder as --game.",
    )
