about: Stocks against a fighter like the player. One is lost.
split: dev
game: SuperTiltBro-Nes
reward: [4C, '32']
won_at: 1284
marks: {won: 1480}
inputs: wait 60, LEFT 40, wait 1, (B 2, wait 2)*43, RIGHT 16, (B 2, wait 2)*6, B+RIGHT 2, RIGHT 2, B+RIGHT 2, RIGHT 2, B 2, wait 2, B 2, wait 2, A 4, LEFT+A
  8, B 2, wait 2, B+RIGHT 2, RIGHT 2, B+RIGHT 2, RIGHT 2, B+LEFT 2, LEFT 2, B 2, wait 2, B 2, wait 2, B 2, wait 2, A 4, B 2, wait 2, B 2, wait 2, B 2, wait
  2, DOWN 8, B 2, wait 2, B 2, wait 2, B 2, wait 2, LEFT+A 12, B 2, wait 2, B 2, wait 2, DOWN 8, (B 2, wait 2)*6, B+LEFT 2, LEFT 2, (B 2, wait 2)*20, A
  28, (B 2, wait 2)*33, B+RIGHT 2, RIGHT 2, B+RIGHT 2, RIGHT 2, B+RIGHT 2, RIGHT 2, LEFT 8, (B+RIGHT 2, RIGHT 2)*8, (B 2, wait 2)*34, A 92, wait 28, A 4,
  (B 2, wait 2)*11, LEFT+A 3, wait 1, A 8, (B+LEFT 2, LEFT 2)*8, A 24, B+RIGHT 2, RIGHT 2, B+RIGHT 2, RIGHT 2, LEFT 64, UP 4, A 20, UP 12, wait 32, B 2,
  wait 2, B+RIGHT 2, RIGHT 2, B+RIGHT 2, RIGHT 2, A 4, wait 4, B+RIGHT 2, RIGHT 2, B+RIGHT 2, RIGHT 2, A 4, wait 196
