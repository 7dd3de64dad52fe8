# What `--challenge fastest` changes. A discounted bonus is worth more the sooner it comes. It teaches
# what a cost for time would, and never makes an early death pay.
version: 1
reward:
  win_bonus: 10
agent:
  learning_rate: [[100000, 0.001], [500000, 0.0002], [1200000, 0.00005]]
