"""Storage and sampling of experience."""
