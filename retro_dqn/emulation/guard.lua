-- Runs a scenario's scripts so that a failure names its line, and saves what they remember.
-- lua.py puts these locals before it: prints_left, saved, scripts, hooks, frame_hook, done_hook,
-- ram_variables, save_flag and saves_frame.
local real_data, show, compile = data, print, loadstring
local globals, next, pcall, error, type, rawset = _G, next, pcall, error, type, rawset
local tonumber, tostring, select, concat, sort = tonumber, tostring, select, table.concat, table.sort
local byte, char, format = string.byte, string.char, string.format
local gsub, gmatch, sub, huge = string.gsub, string.gmatch, string.sub, math.huge
local failure, is_loading = nil, true
local this_frame, next_frame, frame_offset = 0, 0, 0 -- the first two count from the restart
local own_variables = {} -- those that the scripts have added to `data`
local accessors = {} -- a getter and a setter for each top-level local

-- The sandbox

dofile = function() error("a script may read no file; list further scripts in the scenario", 2) end
loadfile = dofile
-- Lua 5.1 trusts compiled chunks, which can then reach any memory.
loadstring = function(source, name)
  if byte(source, 1) == 27 then return nil, "compiled Lua is not run" end
  return compile(source, name)
end
load = function(read, name)
  local pieces = {}
  for piece in read do
    if piece == "" then break end
    pieces[#pieces + 1] = piece
  end
  return loadstring(concat(pieces), name)
end
data = setmetatable({}, {
  __index = function(_, key)
    local ok, value = pcall(function() return real_data[key] end)
    if not ok then error("no such variable <" .. tostring(key) .. ">", 2) end
    return value
  end,
  __newindex = function(_, key, value)
    if ram_variables[key] and saved and is_loading then return end -- RAM is the snapshot's
    real_data[key] = value
    if not ram_variables[key] then own_variables[key] = true end
  end,
})
scenario = setmetatable({}, {
  __index = function(_, key)
    local frame = this_frame + frame_offset
    if key == "frame" then return frame end
    if key == "timestep" then return (frame - frame % 4) / 4 end
    error("scenario has no '" .. tostring(key) .. "'", 2)
  end,
  __newindex = function() end,
})
print = function(...)
  if prints_left < 1 then return end
  prints_left = prints_left - 1
  local parts = {...}
  for n = 1, select("#", ...) do parts[n] = tostring(parts[n]) end
  show("Lua: " .. gsub(sub(concat(parts, " "), 1, 200), "%c", "?"))
end

-- Functions and libraries are not saved. Each has a number, which is the same after any load.

local fixed, fixed_number = {}, {}
local function number_fixed(root, with_tables)
  local tables, is_seen = {root}, {[root] = true}
  local at = 1
  while tables[at] do
    local holder, keys = tables[at], {}
    for key in next, holder do
      if type(key) == "string" or type(key) == "number" then keys[#keys + 1] = key end
    end
    sort(keys, function(a, b) return type(a) .. a < type(b) .. b end)
    for n = 1, #keys do
      local value = holder[keys[n]]
      local is_table = type(value) == "table"
      if is_table and not is_seen[value] then tables[#tables + 1], is_seen[value] = value, true end
      if not fixed_number[value] and (type(value) == "function" or (is_table and with_tables)) then
        fixed[#fixed + 1] = value
        fixed_number[value] = #fixed
      end
    end
    at = at + 1
  end
end
number_fixed(globals, true)
local built_in = {}
for key, value in next, globals do built_in[key] = value end

-- A saved state is data, and never code: three words for each entry of each table.

local function remembered()
  local state = {globals = {}, locals = {}, variables = {}, unset = {}}
  for key, value in next, globals do
    if built_in[key] ~= value then state.globals[key] = value end
  end
  for n = 1, #accessors do state.locals[n] = accessors[n][1]() end
  for key in next, own_variables do
    state.variables[key], state.unset[key] = real_data[key], real_data[key] == nil or nil
  end
  state.frame = saves_frame and next_frame + frame_offset or 0
  return state
end

local function save()
  local tables, words = {remembered()}, {}
  local table_number = {[tables[1]] = 1}
  local function word(value)
    local kind = type(value)
    if kind == "number" then return format("n%.17g", value) end
    if kind == "boolean" then return value and "b1" or "b0" end
    if kind == "string" then
      return "s" .. gsub(value, "%W", function(c) return format("_%02x", byte(c)) end)
    end
    if fixed_number[value] then return "f" .. fixed_number[value] end
    if kind ~= "table" then error("a script keeps a " .. kind .. " that cannot be saved", 0) end
    if not table_number[value] then
      tables[#tables + 1] = value
      table_number[value] = #tables
    end
    return "t" .. table_number[value]
  end
  local at = 1
  while tables[at] do
    for key, value in next, tables[at] do
      words[#words + 1] = "t" .. at .. " " .. word(key) .. " " .. word(value)
    end
    at = at + 1
  end
  return concat(words, " ")
end

local function restore()
  local tables = {}
  local function value(word)
    local kind, rest = sub(word, 1, 1), sub(word, 2)
    if kind == "n" then return tonumber(rest) end
    if kind == "b" then return rest == "1" end
    if kind == "s" then return (gsub(rest, "_(%x%x)", function(h) return char(tonumber(h, 16)) end)) end
    if kind == "f" then return fixed[tonumber(rest)] end
    tables[rest] = tables[rest] or {}
    return tables[rest]
  end
  for holder, key, held in gmatch(saved, "(%S+) (%S+) (%S+)") do
    value(holder)[value(key)] = value(held)
  end
  local state = tables["1"]
  for _, name in next, hooks do
    if type(state.globals[name]) ~= "function" then error("it has no " .. name) end
  end
  for key in next, globals do globals[key] = built_in[key] end
  for key, held in next, state.globals do globals[key] = held end
  for n = 1, #accessors do accessors[n][2](state.locals[n]) end
  for key in next, state.unset do data[key] = nil end
  for key, held in next, state.variables do data[key] = held end
  frame_offset = state.frame - 1 -- a restart takes one frame
end

-- The scripts and their hooks

local function text(problem)
  return type(problem) == "string" and problem or "error() was called with no message"
end
for index = 1, #scripts do
  local chunk, result = loadstring(scripts[index], "=script <" .. index .. ">")
  local ok = chunk
  if chunk then ok, result = pcall(chunk) end
  if not ok then
    failure = failure or text(result)
  elseif save_flag then
    for n = 1, #result do accessors[#accessors + 1] = result[n] end
  end
end
for index = 1, #hooks do
  local name = hooks[index]
  local hook = globals[name]
  globals[name] = function(...)
    if saved and this_frame == 0 then return 0 end -- the restart's own call
    if type(hook) ~= "function" then error("no such function <" .. name .. ">", 0) end
    local ok, result = pcall(hook, ...)
    if not ok then error(text(result), 0) end
    if result ~= result or result == huge or result == -huge then
      error(name .. "() returned " .. tostring(result) .. ", which is no usable number", 0)
    end
    return result
  end
end
built_in[frame_hook] = function()
  if failure then error(failure, 0) end
  -- An error's message is the one way for text to leave the engine.
  if save_flag and real_data[save_flag] == 1 then
    real_data[save_flag] = 0
    error("saved <" .. save() .. ">", 0)
  end
  this_frame, next_frame = next_frame, next_frame + 1
  return done_hook and globals[done_hook]()
end
rawset(globals, frame_hook, built_in[frame_hook]) -- a script may forbid new globals
if save_flag and not failure then
  real_data[save_flag] = 0
  number_fixed(remembered(), false)
  if saved then
    local ok = pcall(restore)
    failure = not ok and "a snapshot's script state is damaged" or nil
  end
end
is_loading = false
