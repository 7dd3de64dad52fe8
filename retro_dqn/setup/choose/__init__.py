"""Which game is meant: by a name, a ROM, a model or a movie."""
