version: 1
actions: [tap B, UP, DOWN, LEFT, RIGHT, A, L, UP+tap B]
win:
  condition: all
  variables:
    Manticore health: {op: zero}
    Soma health: {op: positive}
# Where cheats write it. The published `Soma health` is very likely the drawn bar, which may lag.
life: Soma HP
sources:
  rom: "It is your own copy of Castlevania: Aria of Sorrow (USA), as rom.gba."
  state: It is published at https://github.com/yg-smile/rl_retro, under envs/.
