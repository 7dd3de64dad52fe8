"""Snapshots to go back to, for `solve`, the finder, demonstrations and training."""
