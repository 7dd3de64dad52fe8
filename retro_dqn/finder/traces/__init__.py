"""Play a bare ROM: into the game, with each button, and to its end."""
