# The settings of `--challenge no-hit`. A hit ends the episode, and so costs all future reward.
version: 2
agent:
  learning_rate: [[100000, 0.001], [500000, 0.0002], [1200000, 0.00005]]
