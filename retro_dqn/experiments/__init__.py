"""Questions put to a game: from this snapshot, press this, and what changed?"""
