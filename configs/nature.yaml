# DQN as in Mnih et al., 2015. It needs a GPU: its schedules are for 50 million steps, and its
# replay buffer takes 6.6 GiB. Unlike the paper, it uses sticky actions.
version: 2
default_length: {steps: 50000000}
warmup_steps: 50000
env:
  view: screen
  tap: true
  frame_skip: 4
  frame_stack: 4
  pooling: max
  colour: grey
  size: [84, 84]
  whole_factors: false
  whole_screen: true
  sticky: 0.25
  idle_frames: 30
  no_progress_steps: null  # the papers truncate an episode only at 108,000 frames
  rewind_share: 0
  frontier_tries: 0
  skip_cut_scenes: false
reward:
  scale: 1
  clip: 1
  life: auto
  life_loss_penalty: 0
  life_loss_ends_return: true
  life_loss_delay: 0
network:
  convolutions:
    - {channels: 32, kernel: 8, stride: 4}
    - {channels: 64, kernel: 4, stride: 2}
    - {channels: 64, kernel: 3, stride: 1}
  hidden: [512]
  centre_input: false
  layer_norm: false
  dueling: false
  value: scalar
  atoms: {count: 51, range: [-10, 10], even_within: null}  # if value is set to c51
agent:
  discount: 0.99
  n_step: 1
  double: false
  loss: huber
  batch_size: 32
  steps_per_update: 4
  random_shift: 0
  optimism: 0
  weight_averaging: 0
  target_sync_updates: 2500  # 10,000 steps
  epsilon: [[50000, 1.0], [1050000, 0.1]]
  longest_random_steps: 1
  optimiser: centred_rmsprop
  learning_rate: 0.00025
  optimiser_epsilon: 0.003125  # the paper's 0.01, moved outside the root, for a mean over 32
  max_gradient_norm: null
replay:
  capacity_steps: 1000000
evaluation:
  every_steps: 250000
  epsilon: 0.05
