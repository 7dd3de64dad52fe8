"""Measurements that take too long for the tests. Run each with python -m benchmarks.NAME."""
