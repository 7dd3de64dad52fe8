"""Open the chosen game, and make its spec from a config. Imports no torch."""
