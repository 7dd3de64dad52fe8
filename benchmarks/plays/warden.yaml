about: Our own fight, begun with idling and random play.
split: dev
game: CryptWarden-GbAdvance
reward: ['2001514']
won_at: 3264
marks: {won: 3354}
inputs: wait 100, RIGHT 4, B+RIGHT 4, RIGHT 4, B+RIGHT 4, wait 4, A 32, wait 36, B 48, RIGHT 4, B+RIGHT 8, wait 8, LEFT 44, wait 1, A 16, B 2, wait 2, B
  2, wait 2, B 2, wait 2, RIGHT 4, A 8, B 2, wait 2, A 12, B 2, wait 2, B 2, wait 2, A 8, B 2, wait 2, B 2, wait 2, A 4, RIGHT 12, B+UP 2, UP 2, A 12, DOWN
  8, L 48, A 40, RIGHT 4, A 4, RIGHT 16, B+UP 2, UP 6, B+UP 2, UP 2, B+UP 2, UP 2, RIGHT 4, UP 4, A 44, RIGHT 4, L 16, LEFT 28, A 4, (B+UP 2, UP 2)*10,
  A 32, RIGHT 40, DOWN 8, LEFT 4, A 8, LEFT 12, A 20, LEFT 8, A 8, LEFT 8, A 12, LEFT 16, A 4, LEFT 4, A 4, LEFT 12, B+UP 2, UP 2, B+UP 2, UP 2, LEFT 4,
  A 12, B 2, wait 2, B 2, wait 2, RIGHT 8, A 8, B+UP 2, UP 2, A 12, L 8, B 2, wait 2, B 2, wait 2, A 16, UP 48, LEFT 8, L 8, B 2, wait 2, B 2, wait 2, L
  8, LEFT 8, A 8, UP 4, L 8, RIGHT 4, B+UP 2, UP 2, RIGHT 4, UP 8, A 20, (B 2, wait 2)*6, DOWN 8, (B+UP 2, UP 2)*4, LEFT 4, RIGHT 4, L 16, A 20, L 16, (B+UP
  2, UP 2)*4, RIGHT 20, B 2, wait 2, A 8, RIGHT 8, B 2, wait 2, L 4, A 4, (B+UP 2, UP 2)*4, LEFT 8, A 40, L 28, B+UP 2, UP 2, B+UP 2, UP 2, B+UP 2, UP 2,
  B 2, wait 2, B 2, wait 2, UP 36, A 12, RIGHT 12, LEFT 16, B 2, wait 2, B 2, wait 2, RIGHT 48, DOWN 28, A 28, B+UP 2, UP 2, B+UP 2, UP 2, B+UP 2, UP 2,
  A 12, B+UP 2, UP 2, B 2, wait 2, RIGHT 16, (B 2, wait 2)*6, RIGHT 68, (B 2, wait 2)*12, (B+UP 2, UP 2)*6, LEFT 8, (B+UP 2, UP 2)*9, LEFT 16, DOWN 8, L
  8, DOWN 28, (B+UP 2, UP 2)*6, A 4, UP 20, L 20, DOWN 16, (B+UP 2, UP 2)*4, (B 2, wait 2)*12, L 8, (B+UP 2, UP 2)*5, RIGHT 16, (B 2, wait 2)*7, A 4, (B
  2, wait 2)*6, A 8, (B+UP 2, UP 2)*6, RIGHT 4, (B+UP 2, UP 2)*5, LEFT 8, DOWN 16, RIGHT 8, DOWN 8, B+UP 2, UP 2, A 4, DOWN 20, LEFT 4, RIGHT 4, B 2, wait
  2, B 2, wait 2, A 8, L 16, (B+UP 2, UP 2)*5, DOWN 20, RIGHT 32, A 4, (B 2, wait 2)*7, A 32, DOWN 12, (B+UP 2, UP 2)*5, A 12, B 2, wait 2, B 2, wait 2,
  LEFT 24, DOWN 48, LEFT 24, DOWN 32, RIGHT 4, DOWN 12, A 24, B 2, wait 2, RIGHT 4, (B+UP 2, UP 2)*5, RIGHT 12, A 16, RIGHT 8, B 2, wait 2, A 8, B+UP 2,
  UP 2, B+UP 2, UP 2, DOWN 8, B+UP 2, UP 2, B+UP 2, UP 2, DOWN 8, A 16, DOWN 48, (B+UP 2, UP 2)*8, (B 2, wait 2)*4, LEFT 48, B 2, wait 2, RIGHT 12, L 8,
  DOWN 8, RIGHT 4, B+UP 2, UP 2, A 8, DOWN 4, B+UP 2, UP 2, B+UP 2, UP 2, A 4, L 8, LEFT 16, DOWN 4, B+UP 2, UP 2, A 4, B+UP 2, UP 2, DOWN 4, B+UP 2, UP
  2, LEFT 12, RIGHT 32, A 4, DOWN 72, RIGHT 40, (B+UP 2, UP 2)*10, B+UP 2, wait 194
