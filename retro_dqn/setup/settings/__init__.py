"""Settings that depend on the game. Imports no torch."""
