"""Measurements that take too long for the tests. docs/performance.md has the results."""
