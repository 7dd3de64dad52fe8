"""The emulator and its Lua, with no notion of an episode or an agent."""
