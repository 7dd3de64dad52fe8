"""A module for each core, which rewrites a later version's state for stable-retro's older build.

The old builds load most later states with no complaint, and then play nonsense. So each module
accepts only the layouts that were compared with its core's source, and raises `Unconvertible` for
any other.
"""
