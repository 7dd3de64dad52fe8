"""Find a game's start, actions, reward and ending by experiments on its emulator."""
