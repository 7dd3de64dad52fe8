"""Measurements that take too long for the tests. docs/results.md has the results."""
