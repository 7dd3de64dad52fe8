version: 1
win:
  condition: all
  variables:
    boss: {op: zero}
    hero: {op: positive}
life: hero
# What the search for the player finds. Stating it saves each start a second.
config:
  env:
    player: {x: {address: 0x02000000}, y: {offset: 121}}
