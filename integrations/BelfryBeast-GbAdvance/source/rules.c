#include "rules.h"

enum { HERO_MARGIN = 12, BOSS_MARGIN = 32 };
enum { HERO_HALF_WIDTH = 5, STANDING_HEIGHT = 30, CROUCHING_HEIGHT = 16 };
enum { BOSS_HALF_WIDTH = 22, BOSS_HEIGHT = 40, CHARGING_HEIGHT = 22 };
enum { JUMP_SPEED = 84, GRAVITY = 4, DASH_FRAMES = 14, REEL_FRAMES = 14, SHIELD_FRAMES = 50 };
enum { SWORD_REACH = 36, BLOW_DAMAGE = 11, ATTACK_DAMAGE = 20, TOUCH_DAMAGE = 10 };
enum { WAKING_DISTANCE = 170, PROWLING_DISTANCE = 54, STING_REACH = 72 };
enum { WIND_UP_FRAMES = 36, RECOVERY_FRAMES = 40, MISSILE_RANGE = 200 };
enum { CHARGE_SPEED = 4, FIREBALL_SPEED = 4, DAGGER_SPEED = 5 };

static const int STRIKE_FRAMES[] = {[SPIT] = 12, [CHARGE] = 36, [STING] = 12};
const int PLATFORM_LEFTS[PLATFORM_COUNT] = {104, 328};

static struct Hero *const hero = &fight.hero;
static struct Boss *const boss = &fight.boss;

static int distance(int a, int b) { return a > b ? a - b : b - a; }
static int clamped(int value, int low, int high) {
    return value < low ? low : value > high ? high : value;
}
static int feet(void) { return hero->height / SUBPIXELS; }

/* Runs every frame with the keys mixed in, so that one save state gives many fights. */
static void stir_luck(int held) {
    fight.luck = (fight.luck ^ fight.luck >> 15 ^ held) * 2654435761u + 1;
}

static int roll(int sides) {
    stir_luck(0);
    return (fight.luck >> 16) * sides >> 16;
}

static void hurt_boss(void) {
    boss_health -= clamped(BLOW_DAMAGE, 0, boss_health);
    boss->flash_left = 8;
}

static void hurt_hero(int damage) {
    if (hero->shielded_left) return;
    hero_health -= clamped(damage, 0, hero_health);
    hero->stance = REELING;
    hero->stance_left = REEL_FRAMES;
    hero->shielded_left = SHIELD_FRAMES;
    hero->swing_left = 0;
}

static void land_swing(void) {
    int ahead = (boss->x - hero->x) * hero->facing;
    if (hero->throwing)
        fight.dagger = (struct Missile){1, hero->x, feet() + 16, DAGGER_SPEED * hero->facing};
    else if (ahead > 0 && ahead <= SWORD_REACH + BOSS_HALF_WIDTH && feet() + 8 < BOSS_HEIGHT)
        hurt_boss();
}

static void obey_keys(int held, int pressed) {
    if (hero->is_grounded && pressed & KEY_L) {
        /* The back-dash is the one move that cuts a swing short. */
        hero->stance = DASHING;
        hero->stance_left = DASH_FRAMES;
        hero->swing_left = 0;
        return;
    }
    if (hero->is_grounded && hero->swing_left) return;

    int heading = !!(held & KEY_RIGHT) - !!(held & KEY_LEFT);
    int crouches = hero->is_grounded && held & KEY_DOWN;
    hero->stance = crouches ? CROUCHING : heading ? WALKING : STANDING;
    if (crouches && hero->height) hero->height--; /* down through the platform */
    if (hero->stance == WALKING) {
        hero->x += heading * (1 + (fight.clock & 1));
        if (!hero->swing_left) hero->facing = heading;
    }
    if (hero->is_grounded && pressed & KEY_A) hero->rise = JUMP_SPEED;
    if (!hero->swing_left && pressed & KEY_B) {
        hero->swing_left = SWING_FRAMES;
        hero->throwing = held & KEY_UP && hero->mana >= DAGGER_COST && !fight.dagger.flying;
        if (hero->throwing) hero->mana -= DAGGER_COST;
    }
}

/* In subpixels. A platform bears only what is above it. */
static int ground_under_hero(void) {
    for (int platform = 0; platform < PLATFORM_COUNT; platform++) {
        int along = hero->x - PLATFORM_LEFTS[platform];
        if (along >= 0 && along <= PLATFORM_WIDTH && feet() >= PLATFORM_HEIGHT)
            return PLATFORM_HEIGHT * SUBPIXELS;
    }
    return 0;
}

static void move_hero(int held, int pressed) {
    if (hero->stance_left) {
        hero->stance_left--;
        int away = hero->x < boss->x ? -1 : 1;
        hero->x += hero->stance == DASHING ? -3 * hero->facing : 2 * away;
    } else {
        obey_keys(held, pressed);
    }
    hero->x = clamped(hero->x, HERO_MARGIN, ROOM_WIDTH - HERO_MARGIN);

    int ground = ground_under_hero();
    hero->height += hero->rise;
    hero->rise -= GRAVITY;
    hero->is_grounded = hero->height <= ground;
    if (hero->is_grounded) hero->height = ground, hero->rise = 0;

    if (hero->swing_left && --hero->swing_left == SWING_LANDS) land_swing();
    if (hero->shielded_left) hero->shielded_left--;
    if (hero->mana < FULL_MANA) hero->mana++;
}

static void move_missiles(void) {
    struct Missile *dagger = &fight.dagger, *fireball = &fight.fireball;
    if (dagger->flying) {
        dagger->x += dagger->speed;
        int hits = distance(dagger->x, boss->x) < BOSS_HALF_WIDTH && dagger->height < BOSS_HEIGHT;
        if (hits) hurt_boss();
        if (hits || distance(dagger->x, hero->x) > MISSILE_RANGE) dagger->flying = 0;
    }
    if (fireball->flying) {
        fireball->x += fireball->speed;
        int head = feet() + (hero->stance == CROUCHING ? CROUCHING_HEIGHT : STANDING_HEIGHT);
        int is_level = head > fireball->height - 6 && feet() < fireball->height + 6;
        if (is_level && distance(fireball->x, hero->x) < 6 + HERO_HALF_WIDTH)
            hurt_hero(ATTACK_DAMAGE);
        if (distance(fireball->x, boss->x) > MISSILE_RANGE) fireball->flying = 0;
    }
}

static void begin_phase(enum Phase phase, int frames) {
    boss->phase = phase;
    boss->phase_left = frames;
}

static void begin_prowling(void) {
    int is_enraged = boss_health <= BOSS_FULL_HEALTH / 2;
    begin_phase(PROWLING, (is_enraged ? 12 : 24) + roll(32));
}

static void prowl(void) {
    int gap = distance(hero->x, boss->x);
    boss->facing = hero->x < boss->x ? -1 : 1;
    /* It never walks into the hero: every hit is one that could be seen coming. */
    if (gap > PROWLING_DISTANCE) boss->x += boss->facing;
    if (--boss->phase_left > 0 || gap > SCREEN_WIDTH / 2) return;
    int beyond_sting = boss->x + boss->facing * (STING_REACH + 2 * HERO_MARGIN);
    int may_sting = gap < STING_REACH && beyond_sting > 0 && beyond_sting < ROOM_WIDTH;
    boss->attack = roll(may_sting ? 3 : 2);
    begin_phase(WINDING_UP, WIND_UP_FRAMES);
}

static void begin_strike(void) {
    begin_phase(STRIKING, STRIKE_FRAMES[boss->attack]);
    if (boss->attack != SPIT) return;
    int mouth = boss->x + BOSS_HALF_WIDTH * boss->facing;
    fight.fireball = (struct Missile){1, mouth, FIREBALL_HEIGHT, FIREBALL_SPEED * boss->facing};
}

static void strike(void) {
    int ahead = (hero->x - boss->x) * boss->facing;
    if (boss->attack == STING && ahead > 0 && ahead < STING_REACH) hurt_hero(ATTACK_DAMAGE);
    if (boss->attack == CHARGE) boss->x += CHARGE_SPEED * boss->facing;
    if (!--boss->phase_left) begin_phase(RECOVERING, RECOVERY_FRAMES);
}

static void touch_hero(void) {
    int is_charging = boss->phase == STRIKING && boss->attack == CHARGE;
    if (boss->phase == RECOVERING) return; /* a charge may have ended under the hero */
    if (distance(hero->x, boss->x) >= BOSS_HALF_WIDTH + HERO_HALF_WIDTH) return;
    if (feet() < CHARGING_HEIGHT) hurt_hero(is_charging ? ATTACK_DAMAGE : TOUCH_DAMAGE);
}

static void move_boss(void) {
    if (boss->flash_left) boss->flash_left--;
    if (boss->phase == PROWLING) {
        prowl();
    } else if (boss->phase == STRIKING) {
        strike();
    } else if (boss->phase == WINDING_UP) {
        if (!--boss->phase_left) begin_strike();
    } else {
        int wakes = boss->phase == ASLEEP && distance(hero->x, boss->x) < WAKING_DISTANCE;
        if (!--boss->phase_left || wakes) begin_prowling();
    }
    boss->x = clamped(boss->x, BOSS_MARGIN, ROOM_WIDTH - BOSS_MARGIN);
    touch_hero();
}

void begin_fight(void) {
    for (volatile int *word = (int *)&fight; word < (int *)&fight.luck; word++) *word = 0;
    hero_health = HERO_FULL_HEALTH;
    boss_health = BOSS_FULL_HEALTH;
    hero->x = 48;
    hero->facing = 1;
    hero->mana = FULL_MANA;
    boss->x = 380;
    boss->facing = -1;
    begin_phase(ASLEEP, 180);
}

void advance_fight(int held, int pressed) {
    fight.clock++;
    stir_luck(held);
    move_hero(held, pressed);
    move_missiles();
    if (boss_health) move_boss();
    fight.camera = clamped(hero->x - SCREEN_WIDTH / 2, 0, ROOM_WIDTH - SCREEN_WIDTH);
}
