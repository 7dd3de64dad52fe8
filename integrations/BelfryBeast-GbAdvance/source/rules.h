/* The rules of the fight. Distances are in pixels of the room, and times in frames. */
#pragma once
#include "gba.h"

enum { HERO_FULL_HEALTH = 100, BOSS_FULL_HEALTH = 440, FULL_MANA = 480, DAGGER_COST = 240 };
enum { SWING_FRAMES = 20, SWING_LANDS = 14, SUBPIXELS = 16 };
enum { ROOM_WIDTH = 480, SCREEN_WIDTH = 240 };
enum { PLATFORM_COUNT = 2, PLATFORM_WIDTH = 48, PLATFORM_HEIGHT = 48, FIREBALL_HEIGHT = 27 };

enum Stance { STANDING, WALKING, CROUCHING, DASHING, REELING };
enum Phase { ASLEEP, PROWLING, WINDING_UP, STRIKING, RECOVERING };

enum Attack {
    SPIT,   /* a fireball flies at head height: crouch */
    CHARGE, /* it runs along the floor: jump, or stand on a platform */
    STING,  /* its tail comes down in front of it: dash away */
};

struct Hero {
    int x;
    int height, rise; /* above the floor, in subpixels */
    int facing;       /* 1 is right, -1 is left */
    int stance, stance_left;
    int swing_left, throwing;
    int shielded_left;
    int mana;
    int is_grounded;
};

struct Boss {
    int x, facing;
    int phase, phase_left;
    int attack;
    int flash_left;
};

struct Missile {
    int flying, x, height, speed;
};

struct Fight {
    struct Hero hero;
    struct Boss boss;
    struct Missile fireball, dagger;
    int camera; /* the screen's left edge */
    u32 luck;
    int clock;
};

/* Crypt Warden's link.ld places these three. */
extern struct Fight fight;
extern u32 hero_health;
extern u16 boss_health;

extern const int PLATFORM_LEFTS[PLATFORM_COUNT];

void begin_fight(void);
void advance_fight(int held, int pressed);
