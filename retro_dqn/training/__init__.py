"""From a config to parts; the training loop; evaluation."""
