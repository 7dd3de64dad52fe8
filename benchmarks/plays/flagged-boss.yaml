about: Our own boss, which dies with health left, and which a death clears. One pause, and one life lost.
split: dev
path: tests/fixtures/arcade/arcade3.gba
reward: ['2000061']
won_at: 1961
marks: {start: 67, won: 2051}
inputs: wait 20, START 4, wait 24, A 4, wait 14, START 4, wait 94, START 4, wait 704, RIGHT 60, (B 2, wait 2)*260, B 2, wait 196
