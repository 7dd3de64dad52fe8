"""Run a scenario's Lua under guard, so that a failure names its script and line.

Unguarded, stable-retro hides syntax errors, and crashes on an error with no message.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable

from retro_dqn.emulation.emulator import Emulator
from retro_dqn.errors import FileError, suggestion
from retro_dqn.integration.loader import Integration

_GUARD = """
local scripts, hooks = {%s}, {%s}
local real, failure, show, compile, first_byte = data, nil, print, loadstring, string.byte
dofile = function() error("a script may read no file; list further scripts in the scenario", 2) end
loadfile = dofile
-- Lua 5.1 trusts compiled chunks, which can then reach any memory.
loadstring = function(source, name)
  if first_byte(source, 1) == 27 then return nil, "compiled Lua is not run" end
  return compile(source, name)
end
load = function(read, name)
  local pieces = {}
  for piece in read do
    if piece == "" then break end
    pieces[#pieces + 1] = piece
  end
  return loadstring(table.concat(pieces), name)
end
data = setmetatable({}, {
  __index = function(_, key)
    local ok, value = pcall(function() return real[key] end)
    if not ok then error("no such variable <" .. tostring(key) .. ">", 2) end
    return value
  end,
  __newindex = function(_, key, value) real[key] = value end,
})
print = function(...)
  if prints_left < 1 then return end
  prints_left = prints_left - 1
  local parts = {...}
  for n = 1, select("#", ...) do parts[n] = tostring(parts[n]) end
  show("Lua: " .. table.concat(parts, " "):sub(1, 200):gsub("%%c", "?"))
end
local function text(problem)
  return type(problem) == "string" and problem or "error() was called with no message"
end
for index, source in ipairs(scripts) do
  local chunk, problem = loadstring(source, "=script <" .. index .. ">")
  local ok = chunk
  if chunk then ok, problem = pcall(chunk) end
  if not ok then failure = failure or text(problem) end
end
for _, name in ipairs(hooks) do
  local hook = _G[name]
  _G[name] = function(...)
    if failure then error(failure, 0) end
    if type(hook) ~= "function" then error("no such function <" .. name .. ">", 0) end
    local ok, result = pcall(hook, ...)
    if not ok then error(text(result), 0) end
    if result ~= result or result == math.huge or result == -math.huge then
      error(name .. "() returned " .. tostring(result) .. ", which is no usable number", 0)
    end
    return result
  end
end
"""


def _lua_strings(texts: Iterable[bytes]) -> str:
    """Every byte is escaped, so that no text can end its string."""
    return ", ".join('"' + "".join(f"\\{byte:03}" for byte in text) + '"' for text in texts)


class Program:
    """A scenario's scripts inside the guard, as the one script that stable-retro runs."""

    def __init__(self, integration: Integration) -> None:
        scenario = integration.scenario
        hooks = {hook[4:] for hook in (scenario.player_reward.script, scenario.done.script) if hook}
        # Lua skips a BOM and a first line that begins with # only in a file.
        sources = [
            re.sub(rb"^#", b"--", source.removeprefix(BOM_UTF8))
            for source in integration.scripts.values()
        ]
        self._text = _GUARD % (_lua_strings(sources), _lua_strings(map(str.encode, sorted(hooks))))

    def source(self, prints: int = 0) -> bytes:
        """`print` shows this many lines. It is mostly called on every frame of every worker."""
        return f"local prints_left = {prints}{self._text}".encode()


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


def check_scripts(emulator: Emulator, integration: Integration, frames: int) -> None:
    source = Program(integration).source()
    emulator.define(integration.variables, integration.scenario, source)
    try:
        emulator.restart_engine(source)
        for _ in range(frames):
            emulator.run_frame()
            emulator.update_engine()
    except RuntimeError as error:
        raise explain_failure(str(error), integration) from None
