about: Our own level of pits.
split: dev
path: tests/fixtures/arcade/quest.gba
reward: ['2000080']
won_at: 319
marks: {start: 40, won: 409}
inputs: wait 20, START 4, wait 94, RIGHT 52, RIGHT+A 12, RIGHT 52, RIGHT+A 12, RIGHT 52, RIGHT+A 12, RIGHT 8, RIGHT+A 8, RIGHT 8, wait 194
