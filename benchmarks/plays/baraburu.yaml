about: A stage of three enemies, which ends five seconds after the last. One life is lost.
split: dev
source: retrobrews/sms-games
path: baraburu.sms
sha1: 5a56ce4ae9ec21b158f5c6bfead15a9f0057e2cd
reward: [C002, C003, C004, C005, C006, C007]
won_at: 1340
marks: {start: 709, won: 1692}
inputs: wait 150, (B 4, wait 94)*5, B 4, wait 537, A 24, wait 84, RIGHT 8, wait 4, A 8, wait 4, A 16, wait 48, RIGHT 16, wait 24, RIGHT 28, A 4, RIGHT 48,
  wait 84, RIGHT 36, wait 203
