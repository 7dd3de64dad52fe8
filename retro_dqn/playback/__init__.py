"""The window and video."""
