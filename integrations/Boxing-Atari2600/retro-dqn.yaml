# Added to stable-retro's own folder, whose scenario misreads a knockout. knockout/ has one for --scenario.
version: 1
