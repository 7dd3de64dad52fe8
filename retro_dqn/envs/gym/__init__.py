"""Our games as Gymnasium environments."""
