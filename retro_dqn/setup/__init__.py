"""From a request to a resolved config and its parts, in one pass.

request -> choose/ (a folder and its files) -> games/ (open it) -> resolve, with settings/
-> parts/ (the agent and its demonstrations) -> a run, or a model that plays
"""
