# Added to stable-retro's own folder. The gun fires once for each press.
version: 1
actions: [tap B, LEFT+tap B, RIGHT+tap B, LEFT, RIGHT]
life: lives
