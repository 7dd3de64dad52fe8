version: 1
actions: [tap B, UP, DOWN, LEFT, RIGHT, A, L, UP+tap B]
win:
  condition: all
  variables:
    boss: {op: zero}
    hero: {op: positive}
life: hero
config:
  default_length: {minutes: 2}
  env:
    # What would be found by experiment. Stating it saves each start a second.
    player: {x: {address: 0x02000000}, y: {offset: 121}}
