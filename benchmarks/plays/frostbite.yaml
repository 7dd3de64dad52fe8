about: An igloo is built block by block, and then entered.
split: unseen
game: Frostbite-Atari2600
reward: [CD, C8]
won_at: 1640
marks: {won: 1740}
inputs: wait 101, DOWN 84, LEFT 8, DOWN 12, wait 12, DOWN 8, UP 8, wait 8, DOWN 16, RIGHT 52, UP 52, DOWN 8, UP 16, RIGHT 4, UP 52, RIGHT 20, DOWN 60, UP
  56, DOWN 24, wait 24, DOWN 48, UP 4, wait 28, RIGHT 4, DOWN 20, RIGHT 28, UP 32, DOWN 4, RIGHT 8, UP 4, RIGHT 24, DOWN 20, RIGHT 12, UP 24, LEFT 32, UP
  28, RIGHT 4, UP 16, DOWN 28, UP 28, DOWN 16, RIGHT 12, DOWN 152, LEFT 8, UP 24, LEFT 6, wait 1, UP 100, DOWN 4, UP 44, RIGHT 36, DOWN 8, UP 28, DOWN 8,
  UP 4, RIGHT 84, wait 8, UP 24, wait 16, LEFT 20, RIGHT 4, LEFT 12, RIGHT 4, LEFT 11, wait 204
