# Rainbow (Hessel et al., 2018). Like nature, it needs a GPU.
version: 2
extends: nature
warmup_steps: 20000
network:
  hidden: [1024]  # value and advantage share it, where the paper gives each 512
  dueling: true
  noisy: true
  value: c51
agent:
  n_step: 3
  double: true
  target_sync_updates: 2000
  epsilon: 0
  optimiser: adam
  learning_rate: 0.0000625
  optimiser_epsilon: 0.00015625
  max_gradient_norm: 10
replay:
  prioritised: true
  priority_exponent: 0.5
  importance: [[20000, 0.4], [50000000, 1.0]]
evaluation:
  epsilon: 0.001
