# Added to stable-retro's own folder. The gun fires once for each press, and jams for three
# seconds if it is pressed at every step.
version: 1
actions: [turbo B, LEFT+turbo B, RIGHT+turbo B]
life: lives
