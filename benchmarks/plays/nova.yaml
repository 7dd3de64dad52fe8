about: A level that scrolls, to its first door, with coins on the way.
split: unseen
source: retrobrews/nes-games
path: novathesquirrel.nes
sha1: ee6bb9b46110d721118782390bebf65958e343ab
reward: ['26', '25', '20', 1F, 3F, '58']
won_at: 1850
marks: {start: 431, won: 1980}
inputs: wait 120, START 4, wait 64, A 4, wait 64, A 4, wait 64, DOWN 4, wait 14, A 4, wait 104, (RIGHT+A 30, RIGHT 10)*12, wait 1, B 2, wait 2, B 2, wait
  2, LEFT+A 32, B 2, wait 2, B 2, wait 2, LEFT+A 52, DOWN+A 4, B 2, wait 2, B 2, wait 2, B 2, wait 2, LEFT+A 4, RIGHT+A 20, RIGHT 20, DOWN+A 36, RIGHT 12,
  RIGHT+A 36, DOWN+A 16, RIGHT 8, DOWN+A 16, RIGHT+A 40, RIGHT 12, RIGHT+A 24, LEFT+A 32, RIGHT 12, DOWN+A 4, RIGHT+A 24, RIGHT 28, DOWN+A 4, RIGHT+A 20,
  LEFT+A 28, RIGHT+A 28, DOWN 16, RIGHT 12, DOWN+A 20, RIGHT+A 12, DOWN+A 20, DOWN 12, LEFT+A 8, UP 24, RIGHT+A 28, LEFT 28, RIGHT 28, LEFT 20, RIGHT+A
  24, RIGHT 4, RIGHT+A 14, wait 60, LEFT 14, wait 30, UP 10, wait 244
