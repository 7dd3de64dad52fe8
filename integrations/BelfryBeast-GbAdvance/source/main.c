/* Belfry Beast: a boss fight for the Game Boy Advance, in a busy room that scrolls. */
#include "belfry.h"
#include "rules.h"

int main(void) {
    enum { SPRITES_IN_A_ROW = 1 << 6, THREE_LAYERS = 7 << 8, SPRITES_ON = 1 << 12 };
    WAIT_STATES = 0x4317; /* the usual quick cartridge timing */
    build_room();
    load_actors();
    begin_fight();
    DISPLAY_CONTROL = SPRITES_IN_A_ROW | THREE_LAYERS | SPRITES_ON;
    for (int held = 0;;) {
        halt_until_vblank();
        draw_room();
        draw_actors();
        int before = held;
        held = keys_held();
        if (hero_health && boss_health) advance_fight(held, held & ~before);
        else if (held & KEY_START) begin_fight();
    }
}
