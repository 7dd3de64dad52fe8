/* Sprites. As in most commercial games, a pose is copied to its actor's own tiles on each frame. */
#include "beast_art.h"
#include "belfry.h"
#include "rules.h"

#define COPY_FROM (*(volatile u32 *)0x040000D4)
#define COPY_TO (*(volatile u32 *)0x040000D8)
#define COPY_CONTROL (*(volatile u32 *)0x040000DC)
/* Every pose, as tiles. It lies past the fight's numbers in work RAM. */
#define POSES ((u16 *)0x02010000)

enum { TILE_WORDS = 16, SPRITE_SLOTS = 128, HIDDEN = 1 << 9, UNDER_BARS = 1 << 10 };
enum { MOST_TILES_OF_A_POSE = 64, CANDLE_SPACING = 76 };

/* Each has its own tiles. The first is on top. */
enum Actor { WEAPON, HERO, THROWN, FIRE, BEAST_HEAD, BEAST_TAIL, BEAST_BODY, CANDLES };

/* The hardware's outlines, in dots of 2 by 2 pixels, with the bits that select them. */
static const struct {
    int width, height;
    u16 shape, size;
} OUTLINES[] = {
    [DOTS_8X8] = {8, 8, 0, 1},     [DOTS_16X8] = {16, 8, 1, 2},   [DOTS_16X16] = {16, 16, 0, 2},
    [DOTS_16X32] = {16, 32, 2, 3}, [DOTS_32X32] = {32, 32, 0, 3},
};

struct Pose {
    u16 *tiles;
    int outline;
};

static struct Pose hero_poses[DAGGER + 1], beast_poses[BEAST_SPRITE_COUNT];
static int slots_used;

static int colour_of(char ink) {
    for (int colour = 1; colour < 16; colour++)
        if (SPRITE_INKS[colour - 1].letter == ink) return colour;
    return 0;
}

static int words_of(int outline) { return OUTLINES[outline].width * OUTLINES[outline].height; }

/* Gives the place for the next pose. */
static u16 *load_pose(struct Pose *pose, const struct SpriteArt *art, u16 *tiles) {
    int rows = 0, tiles_across = OUTLINES[art->outline].width / 4;
    while (art->picture[rows]) rows++;
    for (int row = 0; row < rows; row++)
        for (int x = 0; art->picture[row][x]; x++) {
            int y = OUTLINES[art->outline].height - rows + row;
            u16 *word = tiles + (y / 4 * tiles_across + x / 4) * TILE_WORDS + y % 4 * 4 + x % 4 / 2;
            word[0] = word[2] = word[0] | colour_of(art->picture[row][x]) * 0x11 << x % 2 * 8;
        }
    *pose = (struct Pose){tiles, art->outline};
    return tiles + words_of(art->outline);
}

void load_actors(void) {
    for (int colour = 1; colour < 16; colour++) {
        u16 rgb = SPRITE_PALETTE[colour] = SPRITE_INKS[colour - 1].rgb;
        SPRITE_PALETTE[16 + colour] = (rgb >> 2 & 0x1CE7) + RGB(192, 192, 192); /* flashing */
    }
    u16 *tiles = POSES;
    for (int pose = 0; pose <= DAGGER; pose++)
        tiles = load_pose(&hero_poses[pose], &SPRITES[pose], tiles);
    for (int pose = 0; pose < BEAST_SPRITE_COUNT; pose++)
        tiles = load_pose(&beast_poses[pose], &BEAST_SPRITES[pose], tiles);
    slots_used = SPRITE_SLOTS;
}

/* By the middle of its bottom edge, in the room. */
static void put(enum Actor actor, const struct Pose *pose, int x, int height, int facing,
                int flashes) {
    int width = 2 * OUTLINES[pose->outline].width, left = x - fight.camera - width / 2;
    if (left <= -width || left >= SCREEN_WIDTH) return;
    int first_tile = actor * MOST_TILES_OF_A_POSE;
    COPY_FROM = (u32)pose->tiles;
    COPY_TO = (u32)(SPRITE_TILES + first_tile * TILE_WORDS);
    COPY_CONTROL = 0x84000000 | words_of(pose->outline) / 2;
    int top = FLOOR - height - 2 * OUTLINES[pose->outline].height;
    volatile u16 *slot = SPRITE_TABLE + 4 * slots_used++;
    slot[0] = (top & 0xFF) | OUTLINES[pose->outline].shape << 14;
    slot[1] = (left & 0x1FF) | OUTLINES[pose->outline].size << 14 | (facing < 0) << 12;
    slot[2] = first_tile | UNDER_BARS | !!flashes << 12;
}

static enum Sprite hero_pose(const struct Hero *hero) {
    if (!hero_health) return HERO_FALLEN;
    if (hero->stance == REELING || hero->stance == DASHING) return HERO_LEANING;
    if (hero->stance == CROUCHING) return HERO_CROUCHING;
    if (hero->swing_left) return HERO_SWINGING;
    if (!hero->is_grounded) return HERO_JUMPING;
    if (hero->stance == WALKING && fight.clock & 8) return HERO_STRIDING;
    return fight.clock & 32 ? HERO_BREATHING : HERO_STANDING;
}

static void draw_hero(const struct Hero *hero) {
    int feet = hero->height / SUBPIXELS, facing = hero->facing;
    if (hero->swing_left && !hero->throwing) {
        int cuts = hero->swing_left <= SWING_LANDS && hero->swing_left > SWING_LANDS - 8;
        put(WEAPON, &hero_poses[cuts ? SLASH : SWORD], hero->x + 26 * facing, feet + 8, facing, 0);
    }
    put(HERO, &hero_poses[hero_pose(hero)], hero->x, feet, facing, hero->shielded_left & 4);
    const struct Missile *dagger = &fight.dagger;
    if (dagger->flying)
        put(THROWN, &hero_poses[DAGGER], dagger->x, dagger->height - 4, dagger->speed, 0);
}

/* Its head, its tail or its crouch tells which attack is coming. */
static void draw_beast(const struct Boss *boss) {
    int attack = boss->phase == WINDING_UP || boss->phase == STRIKING ? boss->attack : -1;
    int is_low = attack == CHARGE || boss->phase == ASLEEP || !boss_health;
    int strides = boss->phase == PROWLING && fight.clock & 8;
    int is_failing = boss_health <= BOSS_FULL_HEALTH / 4 && fight.clock % 64 < 12;
    int flashes = (boss->flash_left || is_failing) && fight.clock & 2;
    int x = boss->x, facing = boss->facing, back = is_low ? 8 : 18;
    put(BEAST_HEAD, &beast_poses[attack == SPIT ? HEAD_ROARING : HEAD], x + 16 * facing,
        is_low ? 2 : 18, facing, flashes);
    if (attack == STING && boss->phase == STRIKING)
        put(BEAST_TAIL, &beast_poses[TAIL_STRIKING], x + 40 * facing, 0, facing, flashes);
    else
        put(BEAST_TAIL, &beast_poses[attack == STING ? TAIL_RAISED : TAIL], x - 20 * facing, back,
            facing, flashes);
    put(BEAST_BODY, &beast_poses[is_low ? BODY_LOW : strides ? BODY_STRIDING : BODY], x + 4 * facing,
        0, facing, flashes);
}

void draw_actors(void) {
    int slots_before = slots_used;
    slots_used = 0;
    draw_hero(&fight.hero);
    const struct Missile *fireball = &fight.fireball;
    if (fireball->flying)
        put(FIRE, &beast_poses[FIREBALL], fireball->x, fireball->height - 8, fireball->speed, 0);
    draw_beast(&fight.boss);
    for (int x = CANDLE_SPACING / 2; x < ROOM_WIDTH; x += CANDLE_SPACING)
        put(CANDLES, &beast_poses[fight.clock & 8 ? CANDLE : CANDLE_GUTTERING], x, 72, 1, 0);
    for (int slot = slots_used; slot < slots_before; slot++) SPRITE_TABLE[4 * slot] = HIDDEN;
}
