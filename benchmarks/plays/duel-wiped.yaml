about: Our own fight, whose RAM a loss wipes, and a win too.
split: unseen
path: tests/fixtures/duel/duel4.gba
reward: ['3004000']
won_at: 295
marks: {start: 10, won: 385}
inputs: wait 10, RIGHT 42, (RIGHT+L 3, RIGHT 5)*6, RIGHT+L 3, RIGHT 7, wait 1, (L 3, wait 5)*24, L 3, wait 198
