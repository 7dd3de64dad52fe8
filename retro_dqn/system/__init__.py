"""The machine, its files and its libraries. Nothing here knows of games or agents."""
