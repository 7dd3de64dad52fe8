about: Two rooms of a mine, with a wall to blow up.
split: unseen
game: Hero-Atari2600
reward: [9C, B7]
won_at: 864
marks: {won: 984}
inputs: wait 101, BUTTON+UP 4, BUTTON+RIGHT 12, wait 8, BUTTON+UP 4, BUTTON+RIGHT 8, BUTTON+UP 8, LEFT 8, BUTTON+UP 4, LEFT 4, BUTTON+UP 8, wait 4, RIGHT
  24, wait 8, LEFT 28, UP 12, RIGHT 4, UP 4, BUTTON+UP 12, UP 32, BUTTON+UP 20, wait 44, RIGHT 52, BUTTON+DOWN 8, RIGHT 28, DOWN 8, UP 8, DOWN 104, BUTTON
  80, RIGHT 44, BUTTON+DOWN 20, UP 16, BUTTON+LEFT 20, UP 24, wait 28, UP 24, BUTTON+LEFT 54, wait 224
