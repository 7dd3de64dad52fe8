# Added to stable-retro's own folder, whose scenario charges a knockout to the winner.
version: 1
scenario: knockout/scenario.json
