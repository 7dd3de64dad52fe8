version: 1
actions: [NOOP, LEFT, RIGHT, UP, DOWN, tap B, tap A, LEFT+tap B, LEFT+tap A, RIGHT+tap B, RIGHT+tap A, UP+tap B, UP+tap A, DOWN+tap B]
starts: {Start: 'wait 145, START 8, wait 64, wait 72, (START 8, wait 64)*3, wait 72, START 8, wait 64, wait 72, START 8, wait 64, wait 72'}
sources: {rom: 'It is Tchou 2, by Matthieu Debray: tchouv2.smc at https://github.com/retrobrews/snes-games.'}
