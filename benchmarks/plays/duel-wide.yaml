about: Our own fight, with wide values that go below 0.
split: dev
path: tests/fixtures/duel/duel2.gba
reward: ['2030010']
won_at: 279
marks: {start: 10, won: 369}
inputs: wait 30, RIGHT 120, (A 4, wait 4)*17, A 4, wait 198
