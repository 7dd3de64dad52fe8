"""Run a scenario's Lua under guard, so that a failure names its script and line.

Unguarded, stable-retro hides syntax errors, and crashes on an error with no message.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable
from importlib.resources import files

from retro_dqn.emulation.emulator import SAVE_FLAG
from retro_dqn.emulation.lua_state import script_state, with_locals_exposed
from retro_dqn.errors import FileError, suggestion
from retro_dqn.integration.loader import Integration

_GUARD = (files("retro_dqn.emulation") / "guard.lua").read_text("utf-8")
_FRAME_HOOK = "retro-dqn frame"  # the guard's own function, which each frame calls first


def _lua_string(text: bytes) -> str:
    """Escaped, so that no text can end its string."""
    escaped = re.sub(rb"[^\w .+-]", lambda match: b"\\%03d" % match[0][0], text)
    return f'"{escaped.decode()}"'


def _lua_list(texts: Iterable[bytes]) -> str:
    return "{" + ", ".join(map(_lua_string, texts)) + "}"


class Program:
    """A scenario's scripts inside the guard, as the one script that stable-retro runs."""

    def __init__(self, integration: Integration) -> None:
        scenario = integration.scenario
        done, rewards = scenario.done.script, scenario.rewards or [scenario.player_reward]
        hooks = {hook[4:] for hook in (scenario.player_reward.script, done) if hook}
        # The scenario by which stable-retro calls them, with the other players' functions too.
        self.calls = {
            "rewards": [{"script": reward.script} if reward.script else {} for reward in rewards],
            "done": {"script": f"lua:{_FRAME_HOOK}"},
        }
        # Lua skips a BOM and a first line that begins with # only in a file.
        sources = [
            re.sub(rb"^#", b"--", source.removeprefix(BOM_UTF8))
            for source in integration.scripts.values()
        ]
        states = [*map(script_state, sources)]
        self.why_not_restored = next((s.why_hidden for s in states if s.why_hidden), None)
        if not self.why_not_restored:
            sources = [*map(with_locals_exposed, sources, (s.top_level_locals for s in states))]
        in_ram = (f"[{_lua_string(name.encode())}] = true" for name in integration.variables)
        values = {
            "scripts": _lua_list(sources),
            "hooks": _lua_list(map(str.encode, sorted(hooks))),
            "frame_hook": _lua_string(_FRAME_HOOK.encode()),
            "done_hook": _lua_string(done[4:].encode()) if done else "nil",
            "ram_variables": "{" + ", ".join(in_ram) + "}",
            "save_flag": "nil" if self.why_not_restored else _lua_string(SAVE_FLAG.encode()),
            "saves_frame": str(any(state.reads_the_frame for state in states)).lower(),
        }
        self._text = "".join(f"local {name} = {value}\n" for name, value in values.items()) + _GUARD

    def source(self, prints: int = 0, saved: str | None = None) -> bytes:
        """`print` shows this many lines. It is mostly called on every frame of every worker.

        With a `saved` state, the scripts go on from that.
        """
        state = "nil" if saved is None else _lua_string(saved.encode())
        return f"local prints_left, saved = {prints}, {state}\n{self._text}".encode()


def explain_failure(message: str, integration: Integration) -> FileError:
    scripts = list(integration.scripts)
    script = scripts[0] if len(scripts) == 1 else ", ".join(map(str, scripts))
    message = message.removeprefix("Lua call failed: ")
    if match := re.match(r"script <(\d+)>:(\d+): (.*)", message, re.DOTALL):
        script, message = scripts[int(match[1]) - 1], f"line {match[2]}: {match[3]}"
    if match := re.search(r"no such variable <(.*)>", message):
        fix = suggestion(match[1], integration.variables)
        message = message.replace(match[0], f"data has no '{match[1]}'. {fix}")
    elif match := re.search(r"no such function <(.*)>", message):
        sources = b" ".join(integration.scripts.values()).decode("utf-8", "replace")
        fix = suggestion(match[1], re.findall(r"function\s+(\w+)", sources))
        message = f"defines no global function '{match[1]}'. {fix or 'Add it.'}"
    else:
        message += ". Correct the script; it is Lua 5.1."
    return FileError(script, message.strip())
