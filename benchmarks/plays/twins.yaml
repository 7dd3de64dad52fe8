about: Our own two enemies. One heart is lost.
split: dev
path: tests/fixtures/arcade/twins.gba
reward: ['2000060', '2000070']
won_at: 436
marks: {start: 32, won: 526}
inputs: wait 20, START 4, wait 44, LEFT 20, (B 4, wait 4)*11, B 4, wait 94, RIGHT 40, (B 4, wait 4)*17, B 1, wait 194
