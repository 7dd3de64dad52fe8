#include "fight.h"

enum { LEFT_WALL = 12, BOSS_LEFTMOST = 128, BOSS_RANGE = 80 };
enum { HERO_HALF_WIDTH = 5, STANDING_HEIGHT = 30, CROUCHING_HEIGHT = 16, BOSS_HALF_WIDTH = 16 };
enum { JUMP_SPEED = 72, GRAVITY = 4, DASH_FRAMES = 14, REEL_FRAMES = 14, SHIELD_FRAMES = 50 };
enum { SWORD_REACH = 36, SWORD_DAMAGE = 8, DAGGER_DAMAGE = 8 };
enum { ATTACK_DAMAGE = 20, TOUCH_DAMAGE = 10 };
enum { WIND_UP_FRAMES = 36, PYRE_FRAMES = 24 };

/* Where each attack hurts, around hazard_x, and how quickly it travels. */
static const struct {
    int half_width, bottom, top, speed;
} HAZARDS[] = {
    [REAP] = {6, 20, 84, 6},
    [QUAKE] = {8, 0, 14, 4},
    [PYRE] = {16, 0, 128, 0},
};

static struct Hero *const hero = &fight.hero;
static struct Boss *const boss = &fight.boss;

static int distance(int a, int b) { return a > b ? a - b : b - a; }
static int smaller(int a, int b) { return a < b ? a : b; }

/* Runs every frame with the keys mixed in, so that one save state gives many fights. */
static void stir_luck(int held) {
    fight.luck = (fight.luck ^ fight.luck >> 15 ^ held) * 2654435761u + 1;
}

static int roll(int sides) {
    stir_luck(0);
    return (fight.luck >> 16) * sides >> 16;
}

static void hurt_boss(int damage) {
    boss_health -= smaller(damage, boss_health);
    boss->flash_left = 4;
}

static void hurt_hero(int damage) {
    if (hero->shielded_left) return;
    hero_health -= smaller(damage, hero_health);
    hero->stance = REELING;
    hero->stance_left = REEL_FRAMES;
    hero->shielded_left = SHIELD_FRAMES;
    hero->swing_left = 0;
}

static void start_swing(int wants_dagger) {
    hero->swing_left = SWING_FRAMES;
    hero->throwing = wants_dagger && hero->mana >= DAGGER_COST && !fight.dagger.flying;
    if (hero->throwing) hero->mana -= DAGGER_COST;
}

static void land_swing(void) {
    if (hero->throwing) {
        fight.dagger.flying = 1;
        fight.dagger.x = hero->x + 12 * hero->facing;
        fight.dagger.height = hero->height / SUBPIXELS + 16;
        fight.dagger.speed = 5 * hero->facing;
    } else if (hero->facing > 0 && boss->x - hero->x <= SWORD_REACH + BOSS_HALF_WIDTH) {
        hurt_boss(SWORD_DAMAGE);
    }
}

static void obey_keys(int held, int pressed) {
    int grounded = hero->height == 0;
    if (grounded && pressed & KEY_L) {
        /* The back-dash is the one move that cuts a swing short. */
        hero->stance = DASHING;
        hero->stance_left = DASH_FRAMES;
        hero->swing_left = 0;
        return;
    }
    if (grounded && hero->swing_left) return;

    int heading = !!(held & KEY_RIGHT) - !!(held & KEY_LEFT);
    hero->stance = grounded && held & KEY_DOWN ? CROUCHING : heading ? WALKING : STANDING;
    if (hero->stance == WALKING) {
        hero->x += heading * (1 + (fight.clock & 1));
        if (!hero->swing_left) hero->facing = heading;
    }
    if (grounded && pressed & KEY_A) hero->rise = JUMP_SPEED;
    if (!hero->swing_left && pressed & KEY_B) start_swing(held & KEY_UP);
}

static void move_hero(int held, int pressed) {
    if (hero->stance_left) {
        hero->stance_left--;
        hero->x -= hero->stance == DASHING ? 3 * hero->facing : 2;
    } else {
        obey_keys(held, pressed);
    }
    hero->height += hero->rise;
    hero->rise -= GRAVITY;
    if (hero->height <= 0) hero->height = hero->rise = 0;

    if (hero->x < LEFT_WALL) hero->x = LEFT_WALL;
    int touching_x = boss->x - BOSS_HALF_WIDTH - HERO_HALF_WIDTH;
    if (hero->x >= touching_x) {
        hero->x = touching_x;
        hurt_hero(TOUCH_DAMAGE);
    }

    if (hero->swing_left && --hero->swing_left == SWING_LANDS) land_swing();
    if (hero->shielded_left) hero->shielded_left--;
    if (hero->mana < FULL_MANA) hero->mana++;
}

static void move_dagger(void) {
    struct Missile *dagger = &fight.dagger;
    if (!dagger->flying) return;
    dagger->x += dagger->speed;
    int struck = dagger->x >= boss->x - BOSS_HALF_WIDTH;
    if (struck) hurt_boss(DAGGER_DAMAGE);
    if (struck || dagger->x < 0) dagger->flying = 0;
}

static void start_roaming(void) {
    int enraged = boss_health <= BOSS_FULL_HEALTH / 2;
    boss->phase = ROAMING;
    boss->phase_left = (enraged ? 16 : 32) + roll(32);
    boss->goal_x = BOSS_LEFTMOST + roll(BOSS_RANGE);
}

static void roam(void) {
    /* It never walks into the hero: every hit is one that could be seen coming. */
    int has_room = boss->x - hero->x > SWORD_REACH;
    boss->x += (boss->goal_x > boss->x) - (boss->goal_x < boss->x && has_room);
    if (--boss->phase_left) return;
    boss->phase = WINDING_UP;
    boss->phase_left = WIND_UP_FRAMES;
    boss->attack = roll(3);
    fight.hazard_x = boss->attack == PYRE ? hero->x : boss->x - BOSS_HALF_WIDTH;
}

static int hazard_touches_hero(void) {
    int feet = hero->height / SUBPIXELS;
    int head = feet + (hero->stance == CROUCHING ? CROUCHING_HEIGHT : STANDING_HEIGHT);
    return distance(hero->x, fight.hazard_x) < HAZARDS[boss->attack].half_width + HERO_HALF_WIDTH
        && head > HAZARDS[boss->attack].bottom && feet < HAZARDS[boss->attack].top;
}

static void strike(void) {
    fight.hazard_x -= HAZARDS[boss->attack].speed;
    if (hazard_touches_hero()) hurt_hero(ATTACK_DAMAGE);
    if (boss->attack == PYRE ? !--boss->phase_left : fight.hazard_x < 0) start_roaming();
}

static void move_boss(void) {
    if (boss->flash_left) boss->flash_left--;
    if (boss->phase == ROAMING) {
        roam();
    } else if (boss->phase == STRIKING) {
        strike();
    } else if (!--boss->phase_left) {
        boss->phase = STRIKING;
        boss->phase_left = PYRE_FRAMES;
    }
}

void begin_fight(void) {
    for (volatile int *word = (int *)&fight; word < (int *)&fight.luck; word++) *word = 0;
    hero_health = HERO_FULL_HEALTH;
    boss_health = BOSS_FULL_HEALTH;
    hero->x = 48;
    hero->facing = 1;
    hero->mana = FULL_MANA;
    boss->x = 184;
    start_roaming();
    boss->phase_left = 90;
}

void advance_fight(int held, int pressed) {
    fight.clock++;
    stir_luck(held);
    move_hero(held, pressed);
    move_dagger();
    if (boss_health) move_boss();
}
