about: Our own fight in a room that scrolls.
split: unseen
game: BelfryBeast-GbAdvance
reward: ['2001514']
won_at: 4012
marks: {won: 4102}
inputs: wait 100, UP 4, B+UP 4, UP 4, B+UP 4, RIGHT 4, RIGHT+A 32, RIGHT 36, B+RIGHT 48, RIGHT 4, B+RIGHT 8, RIGHT 8, LEFT 44, wait 1, A 16, B 2, wait 2,
  B 2, wait 2, L 144, (B+UP 2, UP 2)*18, A 24, (B+UP 2, UP 2)*7, L 20, (B 2, wait 2)*4, L 28, B 2, wait 2, L 44, (B+UP 2, UP 2)*7, DOWN 8, RIGHT 4, L 8,
  RIGHT 4, LEFT 8, L 20, A 12, (B+UP 2, UP 2)*4, B+UP 2, UP 30, (B+UP 2, UP 2)*7, DOWN 4, L 12, DOWN 8, A 32, UP 8, A 40, RIGHT 8, A 16, LEFT 8, A 16, B+UP
  2, UP 2, B+UP 2, UP 2, A 40, LEFT 12, A 8, UP 24, LEFT 4, A 8, UP 16, (B+UP 2, UP 2)*7, DOWN 4, LEFT 16, A 8, DOWN 4, A 36, (B 2, wait 2)*6, A 36, L 4,
  B 2, wait 2, B 2, wait 2, (B+UP 2, UP 2)*8, LEFT 32, (B+UP 2, UP 2)*5, A 12, RIGHT 16, A 8, UP 16, L 8, (B+UP 2, UP 2)*12, A 12, RIGHT 12, A 24, B+UP
  2, UP 2, B+UP 2, UP 6, B 2, wait 2, RIGHT 20, LEFT 16, (B 2, wait 2)*7, A 28, LEFT 16, (B+UP 2, UP 2)*24, DOWN 24, UP 16, (B+UP 2, UP 2)*4, A 20, DOWN
  4, B+UP 2, UP 2, B+UP 2, UP 2, B+UP 2, UP 2, LEFT 8, A 4, B+UP 2, UP 2, A 8, L 8, RIGHT 12, B+UP 2, UP 2, B+UP 2, UP 2, B+UP 2, UP 2, LEFT 8, B+UP 2,
  UP 2, B+UP 2, UP 2, L 48, (B 2, wait 2)*16, (B+UP 2, UP 2)*6, (B 2, wait 2)*6, L 48, A 12, LEFT 24, (B+UP 2, UP 2)*6, (B 2, wait 2)*6, LEFT 8, UP 8, LEFT
  8, UP 8, B 2, wait 2, A 4, DOWN 16, L 20, DOWN 32, L 4, A 24, UP 8, (B+UP 2, UP 2)*6, A 8, UP 4, B+UP 2, UP 2, B+UP 2, UP 6, (B+UP 2, UP 2)*15, LEFT 8,
  L 8, DOWN 36, B 2, wait 2, B 2, wait 2, DOWN 16, B+UP 2, UP 2, DOWN 24, L 8, LEFT 12, A 20, B+UP 2, UP 2, B 2, wait 2, B 2, wait 2, DOWN 4, L 4, LEFT
  8, A 8, LEFT 8, B+UP 2, UP 10, B+UP 2, UP 2, B+UP 2, UP 2, B+UP 2, UP 2, DOWN 4, A 4, L 16, A 28, (B+UP 2, UP 2)*6, DOWN 4, B 2, wait 2, B 2, wait 2,
  B+UP 2, UP 2, B+UP 2, UP 6, DOWN 4, B+UP 2, UP 2, B 2, wait 2, B 2, wait 2, DOWN 44, B+UP 2, UP 2, B+UP 2, UP 2, DOWN 32, RIGHT 32, DOWN 8, LEFT 20, DOWN
  8, (B 2, wait 2)*4, LEFT 64, UP 16, LEFT 16, (B 2, wait 2)*5, A 8, DOWN 8, A 16, RIGHT 8, A 8, DOWN 4, (B 2, wait 2)*6, LEFT 4, UP 4, (B+UP 2, UP 2)*4,
  DOWN 8, A 4, DOWN 4, L 4, UP 8, (B+UP 2, UP 2)*20, B+UP 2, UP 6, B+UP 2, UP 2, B+UP 2, UP 2, DOWN 32, B 2, wait 2, B 2, wait 2, L 8, DOWN 48, L 24, (B+UP
  2, UP 2)*5, LEFT 48, B+UP 2, UP 2, B+UP 2, UP 2, B+UP 2, UP 2, DOWN 8, RIGHT 8, B+UP 2, UP 2, B+UP 2, UP 2, DOWN 72, (B+UP 2, UP 2)*7, A 20, B+UP 2, UP
  2, B+UP 2, UP 2, L 8, B+UP 2, UP 2, B+UP 2, UP 2, RIGHT 8, (B+UP 2, UP 2)*10, LEFT 8, RIGHT 8, B+UP 2, UP 2, B+UP 2, UP 2, B+UP 2, UP 2, DOWN 8, RIGHT
  8, L 8, (B+UP 2, UP 2)*4, RIGHT 4, UP 28, DOWN 8, B+UP 2, UP 2, B+UP 2, UP 2, L 4, DOWN 4, (B+UP 2, UP 2)*4, LEFT 8, B+UP 2, UP 2, DOWN 4, LEFT 8, DOWN
  4, A 8, B 2, wait 2, A 4, B+UP 2, UP 2, B+UP 2, UP 2, DOWN 16, B+UP 2, UP 2, B 2, wait 2, B 2, wait 2, L 8, A 4, LEFT 8, B+UP 2, UP 2, B+UP 2, UP 2, B+UP
  2, UP 2, RIGHT 8, LEFT 4, UP 8, B+UP 2, UP 2, B+UP 2, LEFT 2, UP 8, B+UP 2, UP 2, B+UP 2, wait 194
