# Bootstrapped DQN (Osband et al., 2016), with the original Castlevania project's heads and masks.
# It names no preset to extend, so that a game's own settings and an earlier --config stay.
version: 1
warmup_steps: 2000
network:
  heads: 10
  value: scalar  # ten heads of atoms would cost more than the rest of the network
agent:
  mask_chance: 0.4
  epsilon: [[2000, 1.0], [10000, 0.01]]  # from there on, the heads explore
