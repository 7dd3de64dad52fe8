"""One HTML page on why runs do well or badly.

It draws a `Recording` of the model's games: that of a run's final scoring, or one that `playing`
makes. `failures` groups where they go wrong, `replays` films that, `advice` reads the numbers, and
`write` puts it all on the page.
"""
