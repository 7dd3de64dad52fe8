version: 1
win:
  condition: all
  variables:
    boss: {op: zero}
    hero: {op: positive}
life: hero
