/* The beast, in the inks and outlines of Crypt Warden's art. It faces right. */
#pragma once
#include "art.h"

enum BeastSprite {
    BODY, BODY_STRIDING, BODY_LOW, HEAD, HEAD_ROARING, TAIL, TAIL_RAISED, TAIL_STRIKING,
    FIREBALL, CANDLE, CANDLE_GUTTERING,
    BEAST_SPRITE_COUNT
};

extern const struct SpriteArt BEAST_SPRITES[BEAST_SPRITE_COUNT];
