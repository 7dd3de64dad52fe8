#include "scene.h"

#include "fight.h"
#include "video.h"

enum { FLOOR = 136, FLOOR_DOTS = FLOOR / 2, BAR_DOTS = 48 };

struct Bar {
    int x, y, height;
    char ink;
};
static const struct Bar HERO_BAR = {5, 3, 3, 'r'}, MANA_BAR = {5, 7, 1, 'c'};
static const struct Bar BOSS_BAR = {67, 3, 3, 'v'};
static int hero_bar_dots, mana_bar_dots, boss_bar_dots;

static void paint_bar_frame(const struct Bar *bar, int height) {
    paint_box(ROOM, bar->x - 2, bar->y - 2, BAR_DOTS + 4, height + 4, 'y');
    paint_box(ROOM, bar->x - 1, bar->y - 1, BAR_DOTS + 2, height + 2, 'k');
}

/* A bar slides towards its value by one dot a frame. */
static void slide_bar(const struct Bar *bar, int *dots, int value, int full) {
    int wanted = (value * BAR_DOTS + full - 1) / full;
    if (*dots < wanted) paint_box(ROOM, bar->x + (*dots)++, bar->y, 1, bar->height, bar->ink);
    if (*dots > wanted) paint_box(ROOM, bar->x + --*dots, bar->y, 1, bar->height, 'k');
}

void build_scene(void) {
    start_video();
    for (int x = 0; x < SCREEN_DOTS_WIDE; x += 12) {
        for (int y = 0; y < FLOOR_DOTS; y += 8) paint_picture(ROOM, x, y, BRICKS);
        paint_picture(ROOM, x, FLOOR_DOTS, FLAGSTONE);
    }
    for (int x = 0; x < SCREEN_DOTS_WIDE; x += 37) {
        for (int y = 0; y < FLOOR_DOTS; y += 4) paint_picture(ROOM, x, y, COLUMN);
        paint_picture(ROOM, x, FLOOR_DOTS - 4, COLUMN_FOOT);
    }
    for (int x = 16; x < SCREEN_DOTS_WIDE; x += 37) paint_picture(ROOM, x, 15, WINDOW);
    paint_picture(ROOM, 56, 19, MOON);
    paint_picture(ROOM, 14, FLOOR_DOTS - 9, HEADSTONE);
    paint_picture(ROOM, 64, FLOOR_DOTS - 9, HEADSTONE);
    paint_bar_frame(&HERO_BAR, 5);
    paint_bar_frame(&BOSS_BAR, 3);
    while (hero_bar_dots < BAR_DOTS) {
        slide_bar(&HERO_BAR, &hero_bar_dots, 1, 1);
        slide_bar(&MANA_BAR, &mana_bar_dots, 1, 1);
        slide_bar(&BOSS_BAR, &boss_bar_dots, 1, 1);
    }
}

void show_banner(const char *heading) {
    int letters = 0;
    while (heading[letters]) letters++;
    draw_fight();
    paint_box(BANNER, 8, 14, 104, 22, 'k');
    paint_text(BANNER, 61 - letters * 4, 16, heading, 'y', 2);
    paint_text(BANNER, 38, 29, "PRESS START", 'w', 1);
    halt_until_vblank();
    show_layers(1);
}

void hide_banner(void) { show_layers(0); }

static enum Sprite hero_pose(const struct Hero *hero) {
    if (!hero_health) return HERO_FALLEN;
    if (hero->stance == REELING || hero->stance == DASHING) return HERO_LEANING;
    if (hero->stance == CROUCHING) return HERO_CROUCHING;
    if (hero->swing_left) return HERO_SWINGING;
    if (hero->height) return HERO_JUMPING;
    if (hero->stance == WALKING && fight.clock & 8) return HERO_STRIDING;
    return fight.clock & 32 ? HERO_BREATHING : HERO_STANDING;
}

static void draw_hero(const struct Hero *hero) {
    int feet = FLOOR - hero->height / SUBPIXELS;
    int style = hero->facing < 0 ? MIRRORED : 0;
    if (hero->swing_left && !hero->throwing) {
        int hand = feet - (hero->stance == CROUCHING ? 0 : 8);
        int cutting = hero->swing_left <= SWING_LANDS && hero->swing_left > SWING_LANDS - 8;
        put_sprite(cutting ? SLASH : SWORD, hero->x + 26 * hero->facing, hand, style);
    }
    if (hero_health && hero->shielded_left & 4) style |= FLASHING;
    put_sprite(hero_pose(hero), hero->x, feet, style);
    if (fight.dagger.flying)
        put_sprite(DAGGER, fight.dagger.x, FLOOR - fight.dagger.height + 4,
                   fight.dagger.speed < 0 ? MIRRORED : 0);
}

static void draw_hazard(const struct Boss *boss) {
    int flicker = fight.clock & 4 ? MIRRORED : 0;
    if (boss->phase == WINDING_UP && boss->attack == PYRE)
        put_sprite(MARK, fight.hazard_x, FLOOR + 6, flicker);
    if (boss->phase != STRIKING) return;
    if (boss->attack == REAP) put_sprite(BLADE, fight.hazard_x + 8, FLOOR - 20, 0);
    if (boss->attack == QUAKE) put_sprite(WAVE, fight.hazard_x + 4, FLOOR, 0);
    if (boss->attack == PYRE)
        for (int bottom = FLOOR; bottom > 32; bottom -= 32)
            put_sprite(FLAMES, fight.hazard_x, bottom, flicker);
}

/* What the Warden holds in each phase of each attack: this is the telegraph. */
static const struct Prop {
    enum Sprite sprite;
    int right, up;
} AT_REST = {SCYTHE_UPRIGHT, -14, 2}, PROPS[][2] = {
    [REAP] = {{SCYTHE_DRAWN_BACK, 16, 14}, {SCYTHE_THRUST, -26, 26}},
    [QUAKE] = {{SCYTHE_OVERHEAD, -26, 44}, {SCYTHE_THRUST, -26, -2}},
    [PYRE] = {{LANTERN, -24, 34}, {LANTERN, -24, 44}},
};

static void draw_boss(const struct Boss *boss) {
    if (!boss_health) {
        put_sprite(WARDEN_FALLEN, boss->x, FLOOR, 0);
        return;
    }
    int hem = FLOOR - (fight.clock & 16 ? 2 : 0);
    int style = boss->flash_left ? FLASHING : 0;
    const struct Prop *prop =
        boss->phase == ROAMING ? &AT_REST : &PROPS[boss->attack][boss->phase == STRIKING];
    put_sprite(prop->sprite, boss->x + prop->right, hem - prop->up, 0);
    put_sprite(WARDEN, boss->x, hem - 8, style);
    put_sprite(WARDEN_HEM, boss->x, hem, style | (fight.clock & 8 ? MIRRORED : 0));
}

void draw_fight(void) {
    draw_hero(&fight.hero);
    if (hero_health && boss_health) draw_hazard(&fight.boss);
    draw_boss(&fight.boss);
    finish_sprites();
    slide_bar(&HERO_BAR, &hero_bar_dots, hero_health, HERO_FULL_HEALTH);
    slide_bar(&MANA_BAR, &mana_bar_dots, fight.hero.mana, FULL_MANA);
    slide_bar(&BOSS_BAR, &boss_bar_dots, boss_health, BOSS_FULL_HEALTH);
}
