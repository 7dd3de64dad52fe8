version: 1
actions: [tap B, UP, DOWN, LEFT, RIGHT, A, L, UP+tap B]
win:
  condition: all
  variables:
    boss: {op: zero}
    hero: {op: positive}
life: hero
starts: {Fight: wait 241}
config:
  default_length: {minutes: 3}
