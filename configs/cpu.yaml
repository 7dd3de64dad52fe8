# The default without a GPU: a small network on small frames.
# docs/reference.md explains every key.
version: 2
default_length: {minutes: 9}
warmup_steps: 1000
env:
  view: auto
  tap: true
  frame_skip: 4
  frame_stack: 4
  pooling: max
  colour: grey
  size: [64, 48]
  whole_factors: true
  whole_screen: true
  sticky: 0.25
  idle_frames: 30
  rewind_share: 0.5
  frontier_tries: 16
  skip_cut_scenes: true
reward:
  scale: 1
  clip: auto  # no clipping; the scale is measured so that a typical reward is 1
  life: auto
  life_loss_penalty: 1  # with less, agents learn to take a hit for each one they land
  life_loss_ends_return: auto
  life_loss_delay: auto
network:
  convolutions:
    - {channels: 16, kernel: 4, stride: 4}
    - {channels: 32, kernel: 3, stride: 2, padding: 1}
    - {channels: 32, kernel: 3, stride: 2, padding: 1}
  hidden: [256]
  centre_input: true
  layer_norm: true
  dueling: true
  value: c51
  atoms: {count: 51, range: [-50, 50], even_within: 2}
agent:
  discount: 0.98
  n_step: 8
  double: true
  loss: huber
  batch_size: 64
  steps_per_update: 16
  random_shift: 1
  target_sync_updates: 25
  epsilon: [[1000, 1.0], [6000, 0.1], [30000, 0.01]]
  longest_random_steps: 30
  optimism: [[150000, 1], [200000, 0]]  # it fades out, as it encourages risks in dodging games
  weight_averaging: 0.05
  optimiser: adam
  learning_rate: [[100000, 0.001], [500000, 0.0002]]
  optimiser_epsilon: 0.00015
  max_gradient_norm: 10
replay:
  capacity_steps: 100000
evaluation:
  every_steps: 100000
when:
  atari_env:
    reward: {clip: 1, life_loss_penalty: 0, life_loss_ends_return: true}
  picture_env:
    env: {no_progress_steps: null}
  vector_env:
    default_length: {steps: 200000}
    warmup_steps: 1000
    env: {workers: 8, frame_stack: 1, no_progress_steps: null}
    reward: {clip: null}
    network: {hidden: [128, 128], centre_from: running, value: scalar}
    agent:
      discount: 0.99
      n_step: 5
      batch_size: 128
      steps_per_update: 16
      target_sync_updates: 25
      epsilon: [[1000, 1.0], [15000, 0.02]]
      longest_random_steps: 1
      learning_rate: [[10000, 0.001], [60000, 0.0001]]
      precision: fp32
    evaluation: {every_steps: 20000}
