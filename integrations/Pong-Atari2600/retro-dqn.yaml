# Added to stable-retro's own folder. The ball serves itself, so only the paddle needs actions.
# BUTTON just makes a returned ball faster.
# With both ways held, the paddle stands still, and the next press moves it at once.
version: 1
actions: {NOOP: UP+DOWN, UP: UP, DOWN: DOWN}
