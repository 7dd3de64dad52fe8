about: Our own fight, which begins again by itself after a loss or a win. One is lost.
split: dev
path: tests/fixtures/duel/duel3.gba
reward: ['2012346']
won_at: 1339
marks: {start: 10, won: 1379}
inputs: wait 930, LEFT 120, (B 4, wait 4)*37, B 4, wait 148
