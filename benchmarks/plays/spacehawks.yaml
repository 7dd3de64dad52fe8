about: A wave of thirty birds, each of which has only a flag. One life is lost.
split: unseen
source: retrobrews/sms-games
path: spacehawks.sms
sha1: bce640228c537f896308c06e9558fe3f7897fbd0
reward: [C0AB]
won_at: 3176
marks: {start: 697, won: 3266}
inputs: wait 200, (B 4, wait 120)*4, RIGHT 4, B+RIGHT 4, LEFT 4, B+LEFT 48, LEFT 4, B+LEFT 40, wait 32, (RIGHT 4, B+RIGHT 4)*5, LEFT 40, RIGHT 4, B+RIGHT
  4, wait 32, UP 4, B+UP 36, LEFT 4, B+LEFT 16, RIGHT 16, UP 48, (wait 4, B 4)*4, wait 4, RIGHT 4, wait 200, DOWN 44, (RIGHT 4, B+RIGHT 4)*5, DOWN 4, B+DOWN
  4, DOWN 4, B+DOWN 4, wait 4, B 4, wait 4, B 4, wait 20, (RIGHT 4, B+RIGHT 4)*7, LEFT 12, (B+LEFT 4, LEFT 4)*4, (UP 4, B+UP 4)*7, LEFT 4, B+LEFT 4, LEFT
  4, B+LEFT 4, DOWN 4, B+DOWN 24, LEFT 4, B+LEFT 4, LEFT 8, (B+LEFT 4, LEFT 4)*4, DOWN 4, B+DOWN 4, DOWN 4, B+DOWN 4, UP 4, B+UP 4, UP 4, B+UP 4, UP 4,
  wait 4, B 4, wait 4, B 4, (RIGHT 4, B+RIGHT 4)*5, UP 8, RIGHT 4, B+RIGHT 4, RIGHT 4, B+RIGHT 4, LEFT 4, B+LEFT 4, RIGHT 24, wait 4, B 4, LEFT 4, B+LEFT
  4, LEFT 4, B+LEFT 4, LEFT 4, B+LEFT 4, LEFT 4, RIGHT 4, B+RIGHT 28, wait 4, B 16, LEFT 40, B+LEFT 4, LEFT 4, B+LEFT 4, LEFT 4, B+LEFT 4, LEFT 8, B+LEFT
  12, RIGHT 4, B+RIGHT 24, LEFT 4, B+LEFT 28, RIGHT 4, B+RIGHT 24, wait 12, (RIGHT 4, B+RIGHT 4)*5, RIGHT 4, LEFT 4, B+LEFT 16, wait 4, B 32, DOWN 4, B+DOWN
  4, LEFT 16, (wait 4, B 4)*6, wait 8, B 4, DOWN 4, B+DOWN 12, (LEFT 4, B+LEFT 4)*7, DOWN 4, B+DOWN 4, DOWN 4, LEFT 4, B+LEFT 4, LEFT 4, B+LEFT 4, RIGHT
  4, B+RIGHT 4, LEFT 4, B+LEFT 4, (wait 4, B 4)*4, (LEFT 4, B+LEFT 4)*5, LEFT 8, B+LEFT 20, RIGHT 4, B+RIGHT 4, RIGHT 4, wait 4, B 8, (wait 4, B 4)*6, wait
  4, DOWN 4, B+DOWN 20, RIGHT 48, (wait 4, B 4)*6, wait 8, (B 4, wait 4)*4, B 4, (RIGHT 4, B+RIGHT 4)*6, RIGHT 4, B+RIGHT 8, (wait 4, B 4)*7, (LEFT 4, B+LEFT
  4)*5, LEFT 4, (RIGHT 4, B+RIGHT 4)*5, RIGHT 4, LEFT 4, B+LEFT 4, LEFT 4, B+LEFT 4, LEFT 4, B+LEFT 4, LEFT 4, B+LEFT 28, (LEFT 4, B+LEFT 4)*4, (RIGHT 4,
  B+RIGHT 4)*5, RIGHT 4, wait 8, UP 4, B+UP 4, UP 4, B+UP 4, RIGHT 4, B+RIGHT 4, RIGHT 4, B+RIGHT 4, DOWN 12, LEFT 4, B+LEFT 4, LEFT 4, RIGHT 35, wait 194
