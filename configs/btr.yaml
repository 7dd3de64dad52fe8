# Beyond The Rainbow (Clark et al., 2025). It needs a GPU: on a laptop an update takes seconds,
# and the warm-up takes minutes. Its replay buffer takes 6.9 GiB.
version: 2
extends: rainbow
warmup_steps: 200000
reward:
  life_loss_ends_return: false
network:
  torso: impala
  convolutions:
    - {channels: 32, kernel: 3, stride: 1, padding: 1}
    - {channels: 64, kernel: 3, stride: 1, padding: 1}
    - {channels: 64, kernel: 3, stride: 1, padding: 1}
  spectral_norm: true
  pool_to: 6
  value: iqn
  quantiles: 8
agent:
  discount: 0.997
  double: false
  munchausen: true
  batch_size: 256
  steps_per_update: 64
  target_sync_updates: 500
  # Approximates the paper's exponential decay to 0.01, with a time constant of 2 million steps.
  # Halfway through the run, it drops to 0.
  epsilon:
    [[0, 1.0], [1000000, 0.61], [2000000, 0.37], [4000000, 0.14], [8000000, 0.03],
     [12000000, 0.01], [24999999, 0.01], [25000000, 0]]
  learning_rate: 0.0001
  optimiser_epsilon: 0.00001953125
replay:
  capacity_steps: 1048576
  priority_exponent: 0.2
  importance: 0.45
