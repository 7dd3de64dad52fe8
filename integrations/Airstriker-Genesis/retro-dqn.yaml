# Added to stable-retro's own folder. The gun fires once for each press. Pressed every 8 frames or
# faster, it jams within about ten seconds.
version: 1
actions: [turbo12 B, LEFT+turbo12 B, RIGHT+turbo12 B]
life: lives
config:
  env:
    # The scenario does not end at the game's ending, which takes 2,500 to 4,000 steps to reach.
    max_steps: 5000
    # What would be found by experiment. Stating it saves each start a second.
    player: {x: {address: 0xFF0268, type: ">u2", offset: -116}, y: {offset: 194}}
