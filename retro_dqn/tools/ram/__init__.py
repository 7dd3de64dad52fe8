"""`ram`: search for a variable, and watch it."""
