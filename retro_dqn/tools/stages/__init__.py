"""`solve --stages` and `play --stages`."""
