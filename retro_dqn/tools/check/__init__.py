"""`check`: load a folder, play it, and review its scenario."""
