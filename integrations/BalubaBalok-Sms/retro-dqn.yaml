version: 1
actions: [NOOP, LEFT, RIGHT, tap B, LEFT+tap B, RIGHT+tap B]
life: player
starts: {Start: 'wait 145, B 8, wait 64, A 8, wait 64, wait 72'}
sources: {rom: 'It is Baluba Balok, by Enrique Ruiz: balubabalok.sms at https://github.com/retrobrews/sms-games.'}
