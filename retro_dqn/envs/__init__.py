"""One game's pipeline, and many behind one vector env."""
