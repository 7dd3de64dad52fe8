version: 1
actions: [NOOP, LEFT, RIGHT, A, LEFT+A, RIGHT+A]
life: player
starts: {Start: 'wait 73, START 8, wait 64, wait 72, B 8, wait 64, A 8, wait 64, START 8, wait 84'}
sources: {rom: 'It is Lala the Magical, by the Mojon Twins: lala.nes at https://github.com/retrobrews/nes-games.'}
