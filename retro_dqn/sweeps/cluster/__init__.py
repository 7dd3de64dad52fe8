"""Run a sweep's trials on Ray. Only this package imports it."""
