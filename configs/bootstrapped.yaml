# Bootstrapped DQN (Osband et al., 2016), with the heads and masks of yg-smile/rl_retro.
# It extends no preset, so that it keeps a game's own settings and any earlier --config.
version: 2
warmup_steps: 2000
network:
  heads: 10
  value: scalar  # ten C51 heads would cost more than the rest of the network
agent:
  mask_chance: 0.4
  epsilon: [[2000, 1.0], [10000, 0.01]]  # after that, the heads provide the exploration
