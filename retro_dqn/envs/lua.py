"""Run a scenario's Lua under guard, so that a failure names its script and line.

Unguarded, stable-retro hides syntax errors, and crashes on an error with no message.
"""

import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from retro_dqn.envs.emulator import Emulator
from retro_dqn.errors import FileError, suggestion
from retro_dqn.integration.loader import Integration

_GUARD = """
local scripts, hooks = {%s}, {%s}
local real, failure = data, nil
data = setmetatable({}, {
  __index = function(_, key)
    local ok, value = pcall(function() return real[key] end)
    if not ok then error("no such variable <" .. tostring(key) .. ">", 2) end
    return value
  end,
  __newindex = function(_, key, value) real[key] = value end,
})
local function text(problem)
  return type(problem) == "string" and problem or "error() was called with no message"
end
for index, path in ipairs(scripts) do
  local chunk, problem = loadfile(path)
  local ok = chunk
  if chunk then ok, problem = pcall(chunk) end
  if not ok then failure = failure or "script <" .. index .. "> " .. text(problem) end
end
for _, name in ipairs(hooks) do
  local hook = _G[name]
  _G[name] = function()
    if failure then error(failure, 0) end
    if type(hook) ~= "function" then error("no such function <" .. name .. ">", 0) end
    local ok, result = pcall(hook)
    if not ok then error(text(result), 0) end
    if result ~= result or result == math.huge or result == -math.huge then
      error(name .. "() returned " .. tostring(result) .. ", which is no usable number", 0)
    end
    return result
  end
end
"""


def _lua_strings(texts: Iterable[object]) -> str:
    """Every byte is escaped, so that no file name can become code."""
    return ", ".join('"' + "".join(f"\\{b:03}" for b in str(t).encode()) + '"' for t in texts)


@contextmanager
def guarded(integration: Integration) -> Iterator[Integration]:
    """The same integration, with its scripts run by the guard."""
    scenario = integration.scenario
    hooks = {hook[4:] for hook in (scenario.payment.script, scenario.done.script) if hook}
    with tempfile.NamedTemporaryFile("w", prefix="retro-dqn-", suffix=".lua") as guard:
        guard.write(_GUARD % (_lua_strings(integration.scripts), _lua_strings(sorted(hooks))))
        guard.flush()
        yield replace(integration, scripts=(Path(guard.name).resolve(),))


def explain_failure(message: str, integration: Integration) -> FileError:
    scripts = integration.scripts
    script = scripts[0] if len(scripts) == 1 else ", ".join(map(str, scripts))
    message = message.removeprefix("Lua call failed: ")
    if match := re.match(r"script <(\d+)> (.*)", message, re.DOTALL):
        script, message = scripts[int(match[1]) - 1], match[2]
    # Lua shortens a long path from its front.
    if match := re.match(r"(?:\.\.\.)?(.*?\.lua):(\d+): (.*)", message, re.DOTALL):
        script = next((path for path in scripts if str(path).endswith(match[1])), script)
        message = f"line {match[2]}: {match[3]}"
    if match := re.search(r"no such variable <(.*)>", message):
        fix = suggestion(match[1], integration.variables)
        message = message.replace(match[0], f"data has no '{match[1]}'. {fix}")
    elif match := re.search(r"no such function <(.*)>", message):
        sources = " ".join(path.read_text("utf-8", "replace") for path in scripts)
        fix = suggestion(match[1], re.findall(r"function\s+(\w+)", sources))
        message = f"defines no global function '{match[1]}'. {fix or 'Add it.'}"
    else:
        message += ". Mend the script; it is Lua 5.1."
    return FileError(script, message.strip())


def check_scripts(emulator: Emulator, integration: Integration, frames: int) -> None:
    with guarded(integration) as safe:
        emulator.define(safe.variables, safe.scenario, safe.scripts)
        try:
            emulator.restart_engine()
            for _ in range(frames):
                emulator.run_frame()
                emulator.update_engine()
        except RuntimeError as error:
            raise explain_failure(str(error), integration) from None
