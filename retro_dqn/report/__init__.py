"""One HTML page on why runs do well or badly.

It draws the `Recording` of a run's final scoring. `failures` groups where those games go wrong,
`replays` films that, `advice` reads the numbers, and `write` puts it all on the page.
"""
