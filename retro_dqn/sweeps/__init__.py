"""From a sweep's file to its trials, which `cluster` runs, and from their scores to a ranking."""
