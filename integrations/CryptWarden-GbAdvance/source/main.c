/* Crypt Warden: one boss fight for the Game Boy Advance. */
#include "fight.h"
#include "scene.h"

static int held, pressed;

static void next_frame(void) {
    halt_until_vblank();
    draw_fight();
    int before = held;
    held = keys_held();
    pressed = held & ~before;
}

static void wait_for_start(const char *heading) {
    show_banner(heading);
    do next_frame();
    while (!(pressed & KEY_START));
    hide_banner();
}

int main(void) {
    WAIT_STATES = 0x4317; /* the usual quick cartridge timing */
    build_scene();
    begin_fight();
    wait_for_start("CRYPT WARDEN");
    for (;;) {
        while (hero_health && boss_health) {
            advance_fight(held, pressed);
            next_frame();
        }
        wait_for_start(hero_health ? "VICTORY" : "YOU DIED");
        begin_fight();
    }
}
