about: Our own stars. One heart is lost.
split: dev
path: tests/fixtures/arcade/stars.gba
reward: ['2000070']
won_at: 321
marks: {start: 32, won: 411}
inputs: wait 20, START 4, wait 54, LEFT 80, RIGHT 25, RIGHT+A 10, RIGHT 54, RIGHT+A 10, RIGHT 54, RIGHT+A 9, RIGHT 7, RIGHT+A 9, wait 194
