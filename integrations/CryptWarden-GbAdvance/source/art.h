/* The pixel art. A picture is rows of ink letters, where '.' and a short row's rest are clear. */
#pragma once
#include "gba.h"

typedef const char *const *Picture;
#define PICTURE(...) ((const char *const[]){__VA_ARGS__, 0})

struct Ink {
    char letter;
    u16 rgb;
};

enum Outline { DOTS_8X8, DOTS_16X8, DOTS_16X16, DOTS_16X32, DOTS_32X32 };

enum Sprite {
    HERO_STANDING, HERO_BREATHING, HERO_STRIDING, HERO_JUMPING, HERO_CROUCHING,
    HERO_SWINGING, HERO_LEANING, HERO_FALLEN, SWORD, SLASH, DAGGER,
    WARDEN, WARDEN_HEM, WARDEN_FALLEN,
    SCYTHE_UPRIGHT, SCYTHE_DRAWN_BACK, SCYTHE_OVERHEAD, SCYTHE_THRUST, LANTERN,
    BLADE, WAVE, MARK, FLAMES,
    SPRITE_COUNT
};

/* A picture stands on the bottom edge of its outline. */
struct SpriteArt {
    enum Outline outline;
    Picture picture;
};

extern const struct Ink ROOM_INKS[15], SPRITE_INKS[15];
extern const struct SpriteArt SPRITES[SPRITE_COUNT];
extern const Picture BRICKS, FLAGSTONE, COLUMN, COLUMN_FOOT, WINDOW, MOON, HEADSTONE, ALPHABET;
