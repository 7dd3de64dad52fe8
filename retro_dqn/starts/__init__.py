"""Where a training episode begins."""
