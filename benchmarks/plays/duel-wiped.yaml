about: Our own fight, whose RAM a loss wipes.
split: unseen
path: tests/fixtures/duel/duel4.gba
reward: ['3004000']
won_at: 335
marks: {start: 10, won: 425}
inputs: wait 10, RIGHT 100, (L 3, wait 5)*29, L 3, wait 199
