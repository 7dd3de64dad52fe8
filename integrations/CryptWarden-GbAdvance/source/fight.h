/* The rules of the fight. Distances are in screen pixels and times in frames. */
#pragma once
#include "gba.h"

enum { HERO_FULL_HEALTH = 100, BOSS_FULL_HEALTH = 320, FULL_MANA = 480, DAGGER_COST = 240 };
enum { SWING_FRAMES = 20, SWING_LANDS = 14, SUBPIXELS = 16 };

enum Stance { STANDING, WALKING, CROUCHING, DASHING, REELING };
enum Phase { ROAMING, WINDING_UP, STRIKING };

enum Attack {
    REAP,  /* a tall blade flies at head height: crouch */
    QUAKE, /* a wave runs along the floor: jump */
    PYRE,  /* fire rises from a mark under the hero: dash away */
};

struct Hero {
    int x;
    int height, rise; /* above the floor, in subpixels */
    int facing;       /* 1 is right, -1 is left */
    int stance, stance_left;
    int swing_left, throwing;
    int shielded_left;
    int mana;
};

struct Boss {
    int x, goal_x;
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
    int hazard_x; /* the blade, the wave or the mark */
    struct Missile dagger;
    u32 luck;
    int clock;
};

/* link.ld places these three. */
extern struct Fight fight;
extern u32 hero_health;
extern u16 boss_health;

void begin_fight(void);
void advance_fight(int held, int pressed);
