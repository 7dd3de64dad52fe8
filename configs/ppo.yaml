# PPO (Schulman et al., 2017), with the default's observations, network and discount.
# It extends no preset, so that it keeps a game's own settings and any earlier --config.
version: 2
warmup_steps: 0
network:
  value: scalar
  dueling: false
agent:
  algorithm: ppo
  batch_size: 256
  learning_rate: [[0, 0.001], [500000, 0.0001]]
  optimiser: adam
  optimiser_epsilon: 0.00001
  max_gradient_norm: 0.5
ppo:
  rollout_steps: 1024
  epochs: 3
  gae_lambda: 0.9
  clip: 0.2
  entropy_bonus: 0.01
evaluation:
  sample: true
when:
  vector_env:
    agent:
      batch_size: 128
      learning_rate: [[0, 0.001], [200000, 0.0001]]
    ppo: {epochs: 8, gae_lambda: 0.95, entropy_bonus: 0.001}
    evaluation: {sample: false}
