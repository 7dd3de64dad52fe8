# Added to stable-retro's own folder. The ball serves itself, so only the paddle needs actions.
# BUTTON just makes a returned ball faster.
version: 1
actions: [NOOP, UP, DOWN]
