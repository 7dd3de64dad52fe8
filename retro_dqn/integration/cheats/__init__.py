"""Addresses that people have found: cheats, watch lists and symbol files."""
