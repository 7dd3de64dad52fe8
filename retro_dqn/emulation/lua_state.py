"""Whether all that a Lua script remembers can be saved with a snapshot.

stable-retro's Lua has no debug library. Globals can be listed, and a script's own top-level locals
are reached through functions that are added to its end. Any other state is out of reach.
"""

import re
from collections import Counter
from typing import NamedTuple

_COMMENT_OR_STRING = re.compile(
    rb"""(?:--)?\[(=*)\[.*?\]\1\]|--[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", re.DOTALL
)
_NAMES = re.compile(rb"\s+(?:function\s+(\w+)|(\w+(?:\s*,\s*\w+)*))")
_OPENS_A_BLOCK = {b"function", b"do", b"if", b"repeat"}
_CLOSES_A_BLOCK = {b"end", b"until"}
# These keep state of their own, or make functions that do.
_HIDE_STATE = {
    *(b"coroutine", b"random", b"randomseed", b"load", b"loadstring", b"newproxy"),
    *(b"setmetatable", b"setfenv", b"gmatch", b"gfind"),
}


class ScriptState(NamedTuple):
    top_level_locals: list[bytes]
    why_hidden: str | None  # completes "it ..."
    reads_the_frame: bool


def script_state(source: bytes) -> ScriptState:
    code = _COMMENT_OR_STRING.sub(b" ", source)
    names, reasons, depth = list[bytes](), list[str](), 0
    for match in re.finditer(rb"\w+", code):
        word = match[0]
        if word == b"function" and depth:
            reasons.append("defines a function inside a block or another function")
        elif word in _HIDE_STATE:
            reasons.append(f"uses {word.decode()}")
        elif word == b"return" and not depth:
            reasons.append("ends with a return")
        elif word == b"local" and not depth and (declared := _NAMES.match(code, match.end())):
            names += re.findall(rb"\w+", declared[1] or declared[2])
        depth += (word in _OPENS_A_BLOCK) - (word in _CLOSES_A_BLOCK)
    twice = [name.decode() for name, count in Counter(names).items() if count > 1]
    reasons += [f"declares the local {name} twice" for name in twice]
    return ScriptState(names, next(iter(reasons), None), bool(re.search(rb"\bscenario\b", code)))


def with_locals_exposed(source: bytes, names: list[bytes]) -> bytes:
    """The script, which then returns a getter and a setter for each of these locals."""
    accessors = (b"{function() return %s end, function(...) %s = ... end}" % (n, n) for n in names)
    return source + b"\nreturn {" + b", ".join(accessors) + b"}"
