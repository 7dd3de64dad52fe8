# Added to stable-retro's own folder. The gun fires once for each press, and jams for three
# seconds if it is pressed at every step.
version: 1
actions: [turbo B, LEFT+turbo B, RIGHT+turbo B]
life: lives
# The position is what would be found by experiment. Stating it saves each start a second.
config:
  env:
    player: {x: {address: 0xFF0268, type: ">u2", offset: -116}, y: {offset: 194}}
