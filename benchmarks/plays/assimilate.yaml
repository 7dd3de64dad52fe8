about: Ten people are beamed up and brought back, to 100%, beside a timer that counts up.
split: unseen
source: retrobrews/nes-games
path: assimilate.nes
sha1: fdf8d5deb8c1dd6a4c3cb92fa6744e423dad53fc
reward: ['73', '74', '75', '76', '77', '81', '82', '83']
won_at: 10005
marks: {start: 477, won: 10095}
inputs: wait 250, START 4, wait 154, START 4, wait 64, RIGHT 60, DOWN 30, wait 31, RIGHT 98, wait 20, B 150, wait 110, B 125, wait 11, RIGHT 202, LEFT 278,
  wait 20, B 150, wait 110, B 125, wait 51, LEFT 82, RIGHT 360, LEFT 222, wait 20, B 150, wait 110, B 125, wait 11, RIGHT 222, LEFT 278, wait 20, B 150,
  wait 110, B 125, wait 11, RIGHT 278, LEFT 360, RIGHT 326, wait 20, B 150, wait 110, B 125, wait 51, LEFT 326, RIGHT 22, wait 20, B 150, wait 110, B 125,
  wait 11, LEFT 22, RIGHT 326, wait 20, B 150, wait 110, B 125, wait 11, LEFT 326, RIGHT 134, wait 20, B 150, wait 110, B 125, wait 11, LEFT 134, RIGHT
  360, LEFT 278, wait 20, B 150, wait 110, B 125, wait 11, LEFT 82, RIGHT 360, LEFT 102, wait 20, B 150, wait 110, B 141, wait 194
