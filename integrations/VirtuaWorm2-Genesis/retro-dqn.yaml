version: 1
actions: [NOOP, LEFT, RIGHT, UP, DOWN, tap B]
starts: {Start: 'wait 289, START 8, wait 64, wait 72'}
sources: {rom: 'It is Virtua Worm 2, by ComradeOj: virtuaworm2.bin at https://github.com/retrobrews/md-games.'}
