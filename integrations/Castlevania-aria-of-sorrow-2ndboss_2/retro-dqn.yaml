version: 1
win:
  condition: all
  variables:
    Manticore health: {op: zero}
    Soma health: {op: positive}
life: Soma health
sources:
  rom: "It is your own copy of Castlevania: Aria of Sorrow (USA), as rom.gba."
  state: It is published at https://github.com/yg-smile/rl_retro, under envs/.
