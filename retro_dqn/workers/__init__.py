"""Worker processes. They know nothing of games."""
