# The settings of github.com/yg-smile/rl_retro, a Castlevania DQN project whose .pth.tar weights
# this network loads. Full-size frames make it slow on a CPU, and its replay buffer takes 3.6 GiB.
version: 2
seed: 1
default_length: {episodes: 10000}
warmup_steps: 1000
env:
  view: screen
  tap: false
  frame_skip: 2
  frame_stack: 1
  pooling: both
  colour: grey709
  size: null
  whole_factors: false
  whole_screen: true
  sticky: 0
  idle_frames: 0
  rewind_share: 0
  frontier_tries: 0
  skip_cut_scenes: false
reward:
  scale: 1
  clip: null
  life: null
  life_loss_penalty: 0
  life_loss_ends_return: false
  life_loss_delay: 0
network:
  convolutions:
    - {channels: 16, kernel: 4, stride: 4}
    - {channels: 16, kernel: 4, stride: 4}
    - {channels: 16, kernel: 4, stride: 4}
  hidden: []
  centre_input: false
  layer_norm: false
  dueling: false
  value: scalar
  atoms: {count: 51, range: [-50, 50], even_within: 2}  # if value is set to c51
agent:
  discount: 0.99
  n_step: 1
  double: true
  loss: squared
  batch_size: 32
  steps_per_update: 1
  random_shift: 0
  optimism: 0
  weight_averaging: 0
  target_sync_updates: 1000
  epsilon: [[1000, 1.0], [11000, 0.02]]
  longest_random_steps: 1
  optimiser: rmsprop
  learning_rate: 0.0001
  optimiser_epsilon: 1.0e-8
  max_gradient_norm: null
replay:
  capacity_steps: 50000
evaluation:
  every_steps: 50000
