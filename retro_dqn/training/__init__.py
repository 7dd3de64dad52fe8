"""The training loop, with its evaluations, checkpoints and logs."""
