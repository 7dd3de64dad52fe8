"""One HTML page on why runs do well or badly.

`games` plays the model, `failures` groups where it goes wrong, `replays` films that, `advice` reads
the numbers, and `write` puts it all on the page.
"""
