"""What recorded play, and writing to RAM, show about each place that may be a variable."""
