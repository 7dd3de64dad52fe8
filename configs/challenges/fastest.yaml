# The settings of `--challenge fastest`. A discounted win bonus is worth more the sooner it comes.
# Unlike a time penalty, it never rewards dying early.
version: 2
reward:
  win_bonus: 10
agent:
  learning_rate: [[100000, 0.001], [500000, 0.0002], [1200000, 0.00005]]
