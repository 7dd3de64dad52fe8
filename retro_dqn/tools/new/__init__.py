"""`new`: run the finder, and write its result as a folder."""
