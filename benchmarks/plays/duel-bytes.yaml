about: Our own fight, with decoys of a copy, a bar, a tally, a timer and ammunition.
split: unseen
path: tests/fixtures/duel/duel1.gba
reward: ['3001231']
won_at: 393
marks: {start: 10, won: 483}
inputs: wait 40, RIGHT 115, (B 5, wait 3)*31, B 5, wait 194
