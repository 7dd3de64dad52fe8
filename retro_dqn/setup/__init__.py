"""From a request to a resolved config and its parts, in one pass."""
