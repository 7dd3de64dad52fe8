"""`state`: start states, from input scripts and from other emulators."""
