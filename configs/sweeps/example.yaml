# Four short runs on Crypt Warden: two learning rates on two seeds. docs/reference.md has every key.
version: 1
games: [CryptWarden-GbAdvance]
seeds: [1, 2]
set:
  minutes: 1
  evaluation.episodes: 4
grid:
  agent.learning_rate: [0.001, 0.0001]
resources: {cpus: 1}
score_episodes: 10
