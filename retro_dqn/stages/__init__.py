"""Search through a whole game, stage by stage, with no rules of the game's. Imports no torch."""
