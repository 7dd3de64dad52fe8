# Added to stable-retro's own folder, whose scenario penalises the winner of a knockout.
version: 1
scenario: knockout/scenario.json
